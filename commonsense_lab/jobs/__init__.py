"""The public jobs. Each says what is particular to it, and `training/job.py` takes the steps that they share."""
