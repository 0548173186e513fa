# Bai and Zhou's model and input, in one epoch: they train longer, at a lower rate, in five folds.
model_name_or_path: google-bert/bert-base-cased
head: hidden_states
input_format: pair
num_train_epochs: 1
learning_rate: 3.0e-5
per_device_train_batch_size: 16
