"""Brings a revised file into the story that an earlier import wrote."""
