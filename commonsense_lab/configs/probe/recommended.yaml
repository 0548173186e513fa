# The best encoder-only recipe on half of McRae's attributes, as benchmarks/probe_recipe.py chose it.
model_name_or_path: sentence-transformers/all-mpnet-base-v2
pooling: object
layers: 6
center: true
C: 10
