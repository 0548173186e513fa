# roberta-base's recipe, with a newer encoder.
extends: roberta-base
model_name_or_path: answerdotai/ModernBERT-base
