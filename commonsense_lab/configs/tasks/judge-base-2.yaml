# A second pass for the model of judge-base: all layers, on the same items of the two tasks where it is furthest behind.
extends: judge-base
model_name_or_path: runs/judge/model
train_tasks: [commonsenseqa, socialiqa]
learning_rate: 3.0e-5
frozen_layers: 0
