"""Bayesian optimisation: where a costly function is highest."""
