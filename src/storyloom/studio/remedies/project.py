"""What to do on the page about problems with a project."""

from storyloom.errors import Kind

REMEDIES: dict[Kind, str] = {}
