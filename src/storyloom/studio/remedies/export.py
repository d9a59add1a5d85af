"""What to do on the page about problems with exporting."""

from storyloom.errors import Kind

REMEDIES: dict[Kind, str] = {}
