"""What to do on the page about problems with planning a story for a model."""

from storyloom.errors import Kind

REMEDIES: dict[Kind, str] = {}
