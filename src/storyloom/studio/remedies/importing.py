"""What to do on the page about problems with importing."""

from storyloom.errors import Kind

REMEDIES: dict[Kind, str] = {}
