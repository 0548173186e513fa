# Table 2: the paper's own model, the hidden-state head in five folds.
extends: bert-folds
head: hidden_states
