# Bai and Zhou's Table 2: BERT-base. The rows with folds extend it. The epochs are those of their released code.
model_name_or_path: google-bert/bert-base-cased
input_format: pair
learning_rate: 1.0e-5
num_train_epochs: 3.75
per_device_train_batch_size: 16  # the same updates as their 4, accumulated 4 times
