# For `make demo`: a small encoder is taught the bundled graph, which takes several passes since it is so small.
model_name_or_path: sentence-transformers/all-MiniLM-L6-v2
data: sample
knowledge: [triples=sample]
tasks: [sample, comve_a=sample]
num_train_epochs: 4
learning_rate: 1.0e-4
per_device_train_batch_size: 16
attention_dropout: 0
