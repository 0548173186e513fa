# A small decoder on subtask A, fully tuned.
model_name_or_path: HuggingFaceTB/SmolLM2-135M
num_train_epochs: 1
learning_rate: 1.0e-4
