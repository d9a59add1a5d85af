"""Asks a vision-language model about pictures: what a portrait shows, and what looks wrong."""
