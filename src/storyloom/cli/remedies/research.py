"""What to do on the command line about problems with scoring and benchmarks."""

from storyloom.errors import Kind

REMEDIES: dict[Kind, str] = {}
