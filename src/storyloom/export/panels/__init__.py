"""Arranges pictures and words in panels, as a storyboard or a comic."""
