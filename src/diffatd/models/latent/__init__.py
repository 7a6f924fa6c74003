"""The one Gaussian process behind every kind of outcome."""
