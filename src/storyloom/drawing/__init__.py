"""Planned shots become pictures: one shot, then a story, then a project folder."""
