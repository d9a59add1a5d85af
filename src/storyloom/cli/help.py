"""Lists the commands in `--help` under headings that say who needs them."""

from collections import defaultdict
from typing import Any

from typer.core import TyperGroup


class GroupedCommands(TyperGroup):
    """Typer groups commands only in its boxed help, which is slow to start and hard to copy."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        groups = defaultdict(list)
        for name, command in self.commands.items():
            heading = getattr(command, "rich_help_panel", None)
            groups[heading].append((name.ljust(width), command.get_short_help_str(200)))
        for heading, rows in groups.items():
            with formatter.section(heading):
                formatter.write_dl(rows)
