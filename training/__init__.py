"""Trains the bundled models: `python -m training`."""
