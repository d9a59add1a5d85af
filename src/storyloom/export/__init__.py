"""Finished pictures put together for people to look at. Nothing here needs a model or torch."""
