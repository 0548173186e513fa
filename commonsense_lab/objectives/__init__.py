"""What a model is trained and scored by: a choice among candidates, or the likelihood of each."""
