"""Runs the command line, for `python -m storyloom`."""

from storyloom.cli import main

if __name__ == "__main__":
    main()
