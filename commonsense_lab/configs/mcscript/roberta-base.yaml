# A base-size encoder at a cost that a CPU can bear. On a GPU, try more epochs and no frozen layers.
model_name_or_path: FacebookAI/roberta-base
num_train_epochs: 1
learning_rate: 4.0e-5
per_device_train_batch_size: 16
frozen_layers: 4
attention_dropout: 0
