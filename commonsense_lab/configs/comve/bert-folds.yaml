# Table 2: BERT-base in five folds.
extends: bert
folds: 5
