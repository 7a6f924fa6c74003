"""Active learning: which items of a pool to label."""
