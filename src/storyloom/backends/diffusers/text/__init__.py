"""Counts, splits and edits prompts as the text encoders of a model read them."""
