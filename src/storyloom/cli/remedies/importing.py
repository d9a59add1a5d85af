"""What to do on the command line about problems with importing."""

from storyloom.errors import Kind

REMEDIES: dict[Kind, str] = {}
