"""The `storyloom` program. To run a command inside another program, call `storyloom.cli.main`."""

from storyloom.cli import main
from storyloom.cli.startup import set_up_for_one_command


def run() -> None:
    set_up_for_one_command()
    main()


if __name__ == "__main__":
    run()
