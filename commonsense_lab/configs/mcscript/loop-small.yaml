# The whole loop at a size that two cores can run: probe on McRae, select a tenth of RACE by BM25, pretrain, probe again.
data: mcscript1
model_name_or_path: google/bert_uncased_L-2_H-128_A-2
probe_data: mcrae
race: race
pretrain_learning_rate: 1.0e-4
learning_rate: 5.0e-4
num_train_epochs: 1
attention_dropout: 0
