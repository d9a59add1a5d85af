"""What to do on the page about problems with finding, loading and running a model."""

from storyloom.errors import Kind

REMEDIES: dict[Kind, str] = {}
