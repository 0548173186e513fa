# For `make demo`: the paper's head, and enough updates for a small encoder to fit the bundled sample.
data: sample
model_name_or_path: sentence-transformers/all-MiniLM-L6-v2
head: hidden_states
num_train_epochs: 6
learning_rate: 1.0e-4
per_device_train_batch_size: 16
logging_steps: 5
