"""Active target discovery: where to measure next, to find the most target within a budget."""

import lazy_loader

__version__ = "1.2.0"

# The names in __init__.pyi load on first use, so that recording a measurement starts quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
