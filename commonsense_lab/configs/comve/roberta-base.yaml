# The recommended recipe of base size, for either subtask.
model_name_or_path: FacebookAI/roberta-base
num_train_epochs: 2
learning_rate: 3.0e-5
