"""Draws on this computer, with a stock diffusers pipeline."""
