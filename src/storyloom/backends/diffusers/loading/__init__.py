"""Finds a model and its add-ons on disk or on the hub, and loads their weights."""
