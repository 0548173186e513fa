# The recommended recipe for subtask C.
extends: flan-t5-small
model_name_or_path: google/flan-t5-base
learning_rate: 2.0e-4
