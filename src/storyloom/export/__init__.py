"""Exports finished pictures as books, comics and sheets. Nothing here needs a model or torch."""
