"""Where one can measure."""
