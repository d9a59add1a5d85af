"""Reads a ComfyUI workflow, finds its inputs, and fills them in. None of it needs a server."""
