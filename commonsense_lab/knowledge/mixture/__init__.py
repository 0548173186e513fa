"""The pairs of a true and a false everyday statement that a judge is trained on, beside the benchmarks."""
