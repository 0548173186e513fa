# Subtask C with a small encoder-decoder. A batch has three reasons for each of its items.
subtask: c
model_name_or_path: google/flan-t5-small
num_train_epochs: 1
learning_rate: 3.0e-4
per_device_train_batch_size: 16
