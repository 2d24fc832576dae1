# After GRAND (Feng et al. 2020), with the first linear layer ahead of the propagation.
hidden1: 32
layers: 1
bias: true
head: true
hops: 12
teleport: 0.1
learning_rate: 0.02
epochs: 1000
early_stopping: 200
monitor: score
decay_layers: all
input_dropout: 0.7
node_dropout: 0.5
consistency: 1.0
samples: 4
sharpening: 0.3
