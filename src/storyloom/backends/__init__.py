"""The back ends, each of which turns a shot into a picture."""
