"""Reads screenplays and comic scripts: first as elements, and then as shots."""
