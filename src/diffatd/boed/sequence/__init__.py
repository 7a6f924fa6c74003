"""Experiments in sequence, where each design may depend on the outcomes so far."""
