"""Bayesian experimental design: which experiment will teach the most? It knows nothing of grids."""

import lazy_loader

# The names in __init__.pyi load on first use, so that a search can use `kriging` without torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
