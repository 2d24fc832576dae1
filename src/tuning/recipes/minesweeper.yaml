# As in Luo, Shi & Wu 2024, with fewer epochs.
hidden1: 64
layers: 12
bias: true
skip: true
norm: batch
head: true
row_normalize: false
epochs: 1500
early_stopping: 0
monitor: loss
weight_decay: 0.0
decay_layers: all
dropout: 0.2
input_dropout: 0.0
