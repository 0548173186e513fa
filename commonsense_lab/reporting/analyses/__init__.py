"""What a trainer's report shows beside its accuracy. Each module turns scores into `Findings`."""
