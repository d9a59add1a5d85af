"""The folder that a story is drawn into, and that keeps every take. Nothing here needs torch."""
