"""File helpers that other packages share: records, pictures, digests and atomic writes."""
