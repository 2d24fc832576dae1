# After GRAND (Feng et al. 2020), with the first linear layer ahead of the propagation.
hidden1: 64
layers: 1
bias: true
head: true
hops: 3
learning_rate: 0.02
epochs: 600
early_stopping: 100
monitor: score
decay_layers: all
dropout: 0.3
input_dropout: 0.7
node_dropout: 0.5
consistency: 1.5
samples: 4
sharpening: 0.3
