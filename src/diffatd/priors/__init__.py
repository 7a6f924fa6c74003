"""What unlabelled scenes teach: the models, and the file that holds them."""
