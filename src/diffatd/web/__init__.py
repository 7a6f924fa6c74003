"""A local page, and JSON routes, over a search file."""
