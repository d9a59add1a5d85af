"""What to do on the command line about problems with exporting."""

from storyloom.errors import Kind

REMEDIES: dict[Kind, str] = {}
