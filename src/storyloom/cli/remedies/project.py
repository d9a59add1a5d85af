"""What to do on the command line about problems with a project."""

from storyloom.errors import Kind

REMEDIES: dict[Kind, str] = {}
