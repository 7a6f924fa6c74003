"""Fitted densities q(values | given), which stand in for a posterior, marginal or likelihood."""
