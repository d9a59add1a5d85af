"""The project folder, which stores a story's takes (its pictures) and the user's choices."""
