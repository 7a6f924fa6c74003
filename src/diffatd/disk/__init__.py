"""Whole files, and checksummed arrays in them."""
