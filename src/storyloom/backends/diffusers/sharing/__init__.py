"""Methods that keep a character consistent by sharing self-attention with its other pictures."""
