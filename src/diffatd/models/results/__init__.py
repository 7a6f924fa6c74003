"""What results say of the latent values, for each kind of outcome."""
