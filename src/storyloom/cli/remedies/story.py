"""What to do on the command line about problems with a story file."""

from storyloom.errors import Kind

REMEDIES: dict[Kind, str] = {}
