"""Files and downloads to Arrow data sets. Nothing here imports torch."""
