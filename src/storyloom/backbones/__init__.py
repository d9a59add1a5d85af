"""Finds, loads and runs the models of each family. Only this package imports diffusers."""
