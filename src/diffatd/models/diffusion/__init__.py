"""The paper's belief: denoisers, guided particles and the reward network."""
