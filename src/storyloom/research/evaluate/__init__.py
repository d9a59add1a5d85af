"""Scores for pictures, and the analyses behind the methods."""
