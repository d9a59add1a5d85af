"""Draws suites of stories with many methods, scores them, and writes tables of the results."""
