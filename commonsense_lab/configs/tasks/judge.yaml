# One scorer of statements, for a GPU. COPA, HellaSwag, aNLI and CREAK are kept out, to show how far it carries.
model_name_or_path: FacebookAI/roberta-large
do_train: true
train_tasks: [commonsenseqa, piqa, socialiqa, winogrande, openbookqa, arc_easy, arc_challenge, com2sense, csqa2, comve_a, comve_b]
tasks: [commonsenseqa, piqa, socialiqa, winogrande, openbookqa, arc_easy, arc_challenge, com2sense, csqa2, comve_a, comve_b,
  copa, hellaswag, anli, creak]
max_seq_length: 128
num_train_epochs: 3
learning_rate: 1.0e-5
mixture: 0.5
statement_loss: 1.0
