model_name_or_path: sentence-transformers/all-mpnet-base-v2
pooling: object
