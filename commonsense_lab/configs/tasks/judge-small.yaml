# A judge that trains on a CPU in 20 minutes. It sees ComVE and the mixture, and no other benchmark.
model_name_or_path: sentence-transformers/all-MiniLM-L6-v2
do_train: true
train_tasks: [comve_a]
tasks: [comve_a, copa, creak]
mixture: 4
statement_loss: 1.0
max_seq_length: 128
num_train_epochs: 1
learning_rate: 2.0e-4
attention_dropout: 0
