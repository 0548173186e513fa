"""The common job: set up, train, score and report, with folds, resuming and comparisons."""
