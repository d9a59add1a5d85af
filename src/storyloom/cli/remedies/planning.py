"""What to do on the command line about problems with planning a story for a model."""

from storyloom.errors import Kind

REMEDIES: dict[Kind, str] = {}
