"""What every floor needs: errors, argument checks, optional imports and atomic files."""
