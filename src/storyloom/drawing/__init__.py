"""Draws what is stale with a back end, into a project or into memory. It needs no torch."""
