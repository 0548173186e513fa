# For `make demo`.
data: sample
model_name_or_path: sentence-transformers/all-MiniLM-L6-v2
