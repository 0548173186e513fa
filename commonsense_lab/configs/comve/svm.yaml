# Table 2: an SVM on the TF-IDF of the joined pair, which cannot tell which statement a word is in.
system: svm
input_format: pair
