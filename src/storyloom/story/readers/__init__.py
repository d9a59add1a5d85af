"""Reads story files of each format into plain data."""
