# A judge of 33 million weights, which a CPU can train. It sees ComVE and the mixture, and no other benchmark.
model_name_or_path: sentence-transformers/all-MiniLM-L12-v2
do_train: true
train_tasks: [comve_a]
tasks: [comve_a, copa, creak]
mixture: 8
true_sentences: 0.3
statement_loss: 1.0
max_seq_length: 128
num_train_epochs: 1
learning_rate: 1.5e-4
per_device_train_batch_size: 64
attention_dropout: 0
