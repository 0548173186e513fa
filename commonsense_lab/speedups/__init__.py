"""What makes a model faster without changing its results. Each is tested against the plain way."""
