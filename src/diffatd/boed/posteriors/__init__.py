"""What an observed outcome has taught."""
