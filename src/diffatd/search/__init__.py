"""A whole search: ask and tell, planning, explaining and simulating."""

from diffatd.search.search import Search

__all__ = ["Search"]
