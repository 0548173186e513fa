# The most accurate recipe, for subtask A. It starts from RoBERTa-large as tuned on MNLI, and trains its upper half.
model_name_or_path: FacebookAI/roberta-large-mnli
num_train_epochs: 1
learning_rate: 3.0e-5
layer_decay: 0.95
frozen_layers: 12
