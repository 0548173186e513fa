# No training: the model's own likelihood. It takes a masked or a causal language model.
system: zero_shot
model_name_or_path: openai-community/gpt2
