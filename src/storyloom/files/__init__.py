"""What all reading and writing of files shares: records, pictures, digests and atomic writes."""
