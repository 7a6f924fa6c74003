"""Simulated searches, where the scene and its target are known, and how they are scored."""
