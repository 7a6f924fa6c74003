"""The best design: among candidates, or by gradients; with costs and limits."""
