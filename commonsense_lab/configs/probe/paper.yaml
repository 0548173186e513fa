# Da and Kasai's classifier as their released code has it: raw [CLS] vectors, balanced weights, no intercept.
# Their scores are comparable to in_sample_f1, not to the held-out f1.
model_name_or_path: google-bert/bert-large-uncased
pooling: cls
normalize: false
fit_intercept: false
C: 1
