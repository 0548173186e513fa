# The judge to publish: roberta-base on all of the data, which takes minutes on a GPU and days on a CPU.
extends: judge
model_name_or_path: FacebookAI/roberta-base
# HellaSwag is left out, because it would take longer to score than all the others together.
tasks: [commonsenseqa, piqa, socialiqa, winogrande, openbookqa, arc_easy, arc_challenge, com2sense, csqa2, comve_a, comve_b,
  copa, anli, creak]
learning_rate: 4.0e-5
per_device_train_batch_size: 128
