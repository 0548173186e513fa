# A small encoder that trains on a CPU. Add graphs with --knowledge.
model_name_or_path: sentence-transformers/all-MiniLM-L6-v2
num_train_epochs: 1
learning_rate: 1.0e-4
attention_dropout: 0
