"""What to do on the page about problems with a story file."""

from storyloom.errors import Kind

REMEDIES: dict[Kind, str] = {}
