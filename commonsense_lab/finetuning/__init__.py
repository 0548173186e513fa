"""Training and scoring on groups of candidates: ComVE and MCScript."""
