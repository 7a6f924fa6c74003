"""What every torch network here shares: seeds, devices, weights and the training loop."""
