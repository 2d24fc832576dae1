# After Luo, Shi & Wu 2024, at half the width.
hidden1: 256
layers: 5
bias: true
head: true
self_loop_weight: 0.25
row_normalize: false
learning_rate: 0.005
epochs: 200
early_stopping: 0
monitor: score
weight_decay: 0.001
decay_layers: all
input_dropout: 0.0
