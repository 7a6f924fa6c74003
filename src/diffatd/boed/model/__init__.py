"""What an experiment would show: a prior, and a likelihood or a simulator."""
