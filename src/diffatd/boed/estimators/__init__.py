"""Ways to work out a design's expected information gain. `gain.py` chooses among them."""
