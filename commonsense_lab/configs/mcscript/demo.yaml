# For `make demo`: the knowledge branch, and enough updates for a small encoder to fit the bundled sample.
data: sample
model_name_or_path: sentence-transformers/all-MiniLM-L6-v2
knowledge: [triples=sample]
num_train_epochs: 6
learning_rate: 1.0e-4
per_device_train_batch_size: 8
attention_dropout: 0
logging_steps: 5
