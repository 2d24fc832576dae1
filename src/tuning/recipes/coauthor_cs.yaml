# As in Luo, Shi & Wu 2024. It stops early, since a run of all its epochs did best on validation before the 50th.
hidden1: 512
bias: true
skip: true
norm: layer
head: true
learning_rate: 0.001
epochs: 1500
early_stopping: 40
monitor: score
decay_layers: all
dropout: 0.3
input_dropout: 0.0
