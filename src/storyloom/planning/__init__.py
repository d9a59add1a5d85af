"""A story becomes a list of shots, each with all that its picture depends on. It needs no torch."""
