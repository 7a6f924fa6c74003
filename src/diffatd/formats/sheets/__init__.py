"""Field sheets: written to be filled in, and read back."""
