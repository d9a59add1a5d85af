"""Reads tables that have a row for each shot."""
