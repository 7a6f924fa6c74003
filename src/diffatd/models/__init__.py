"""From measurements to forecasts."""
