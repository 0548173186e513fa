# All of Table 2, with every row tested against BERT-base.
compare: [bert, svm, bilstm-cnn, han, attention, bert-folds, hidden-states-folds]
seeds: [42]
