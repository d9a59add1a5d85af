"""Reads Word, OpenDocument, Markdown and text files as blocks."""
