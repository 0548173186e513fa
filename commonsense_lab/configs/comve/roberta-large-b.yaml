# The same for subtask B, whose items have three times the tokens.
extends: roberta-large
subtask: b
per_device_train_batch_size: 16
