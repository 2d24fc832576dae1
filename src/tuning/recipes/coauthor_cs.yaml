# After Luo, Shi & Wu 2024, at a quarter of the width.
hidden1: 128
bias: true
skip: true
norm: layer
head: true
row_normalize: false
learning_rate: 0.003
epochs: 250
early_stopping: 60
monitor: score
decay_layers: all
input_dropout: 0.2
