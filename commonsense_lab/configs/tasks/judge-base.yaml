# The same for a CPU: a base model, 3,000 items of each task, one epoch, and only the upper eight layers trained.
extends: judge
model_name_or_path: FacebookAI/roberta-base
# HellaSwag is left out, because it would take longer to score than all the others together.
tasks: [commonsenseqa, piqa, socialiqa, winogrande, openbookqa, arc_easy, arc_challenge, com2sense, csqa2, comve_a, comve_b,
  copa, anli, creak]
max_train_samples: 3000
num_train_epochs: 1
learning_rate: 4.0e-5
per_device_train_batch_size: 16
frozen_layers: 4
mixture: 1.2
attention_dropout: 0
