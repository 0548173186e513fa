# Da and Kasai's section 2: their filter of CSLB, their four systems, and the classifier of their released code.
# Their published scores are comparable to in_sample_f1, not to the held-out f1. Their GloVe row is of vectors of unit
# length: run again with --normalize true for that one.
data: cslb
exclude_objects: ["*_*", porsche]  # two-word names and homographs; objects that GloVe lacks go too
model_name_or_path: google-bert/bert-large-uncased
vectors: glove6b
knowledge: [conceptnet=conceptnet]
normalize: false
fit_intercept: false
C: 1
