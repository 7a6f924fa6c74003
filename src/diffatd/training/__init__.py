"""Fitting priors to unlabelled scenes."""
