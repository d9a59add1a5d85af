"""Methods that keep a character by sharing self-attention with other pictures of it."""
