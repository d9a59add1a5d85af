"""Suites of stories drawn with many methods, scored, and set out as tables."""
