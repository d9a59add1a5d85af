"""Arranges a picture book on canvases: the layout of each page, their order, and the covers."""
