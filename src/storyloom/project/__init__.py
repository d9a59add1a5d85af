"""The project folder, which stores a story's takes (drawn pictures). Nothing here needs torch."""
