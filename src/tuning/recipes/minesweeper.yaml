# As in Luo, Shi & Wu 2024.
hidden1: 64
layers: 12
bias: true
skip: true
norm: batch
head: true
row_normalize: false
epochs: 2000
early_stopping: 0
monitor: auc
weight_decay: 0.0
decay_layers: all
dropout: 0.2
input_dropout: 0.0
