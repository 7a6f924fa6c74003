"""Beliefs turn measurements into predictions for the cells not yet measured."""
