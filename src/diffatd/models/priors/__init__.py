"""What is learnt from unlabelled scenes before a search."""
