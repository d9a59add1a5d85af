"""From a story's words to what the denoiser reads: windows, token spans, and a method's edits."""
