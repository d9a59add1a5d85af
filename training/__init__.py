"""Trains the built-in model: `python -m training`."""
