# The recommended recipe of base size, for subtask A.
model_name_or_path: FacebookAI/roberta-base
num_train_epochs: 2
learning_rate: 5.0e-5
layer_decay: 0.9
