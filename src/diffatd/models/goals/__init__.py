"""What several outcomes are worth together. Each has a model of its own."""
