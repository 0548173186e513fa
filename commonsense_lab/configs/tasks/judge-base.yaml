# The same for a CPU: 3,000 items of each task, one epoch, and only the upper eight layers trained.
extends: judge-base-gpu
max_train_samples: 3000
num_train_epochs: 1
per_device_train_batch_size: 16
frozen_layers: 4
mixture: 1.2
attention_dropout: 0
