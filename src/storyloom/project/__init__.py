"""The folder that a story is drawn into."""
