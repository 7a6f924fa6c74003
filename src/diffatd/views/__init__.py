"""Pictures of searches and priors. They use no pyplot, so they leave a user's figures alone."""
