# The same rows at a size that two cores can run: a BERT of 2 layers and width 128, and a part of RACE.
extends: tables
data: mcscript1
model_name_or_path: google/bert_uncased_L-2_H-128_A-2
layout: shared
pooling: answer
attention_dropout: 0
learning_rate: 5.0e-4
num_train_epochs: 1
per_device_train_batch_size: 32
gradient_accumulation_steps: 1
max_race_passages: 3000
pretrain_learning_rate: 1.0e-4
