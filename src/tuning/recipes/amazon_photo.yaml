# After Luo, Shi & Wu 2024, at half the depth and width.
hidden1: 128
layers: 3
bias: true
skip: true
norm: layer
head: true
row_normalize: false
learning_rate: 0.005
epochs: 400
early_stopping: 150
monitor: score
decay_layers: all
input_dropout: 0.0
