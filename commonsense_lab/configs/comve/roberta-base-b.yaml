# The same for subtask B, whose items have three times the tokens.
extends: roberta-base
subtask: b
num_train_epochs: 3
per_device_train_batch_size: 16
