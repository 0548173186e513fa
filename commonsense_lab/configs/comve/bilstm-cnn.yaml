# Table 2: BiLSTM-CNN. The paper gives no settings for its recurrent baselines, so these are ours.
system: bilstm_cnn
input_format: pair
vectors: fasttext
learning_rate: 2.0e-3
num_train_epochs: 8
per_device_train_batch_size: 64
