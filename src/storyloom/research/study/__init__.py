"""The blind study in which people vote for a method's pictures."""
