"""What goes with a checkpoint when it leaves the run: its card."""
