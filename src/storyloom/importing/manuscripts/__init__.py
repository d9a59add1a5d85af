"""Divides prose and verse into pages, with a scene for each."""
