# After GRAND (Feng et al. 2020), with the first linear layer ahead of the propagation.
hidden1: 32
layers: 1
bias: true
head: true
hops: 8
learning_rate: 0.02
epochs: 450
early_stopping: 100
monitor: score
weight_decay: 0.001
decay_layers: all
input_dropout: 0.4
node_dropout: 0.5
consistency: 0.5
sharpening: 0.2
