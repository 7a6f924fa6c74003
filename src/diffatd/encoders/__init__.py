"""From molecules and pictures to the features that a search learns from."""
