"""Attention processors that wrap the installed ones, and come off again."""
