# As in Luo, Shi & Wu 2024.
hidden1: 512
layers: 5
bias: true
head: true
row_normalize: false
learning_rate: 0.005
epochs: 200
early_stopping: 0
monitor: score
weight_decay: 0.001
decay_layers: all
dropout: 0.2
input_dropout: 0.0
