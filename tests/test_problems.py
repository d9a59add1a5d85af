"""Problems are data, to which each front end adds its own remedy."""

import ast
import re
from pathlib import Path

import storyloom
from storyloom.cli.remedies import by_kind as command_line
from storyloom.errors import General, Kind
from tests.released.test_surface import commands, spellings

SOURCE = Path(storyloom.__file__).parent


def sentences_in(file):
    """Every string with a space in it, but for docstrings."""
    nodes = list(ast.walk(ast.parse(file.read_text("utf-8"))))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    strings = (node for node in nodes if isinstance(node, ast.Constant) and node not in docstrings)
    return [node.value for node in strings if isinstance(node.value, str) and " " in node.value]


def test_only_the_command_line_names_its_flags_and_commands():
    known = commands()
    flags = {
        flag for command in known.values() for one in command.params for flag in spellings(one)
    }
    flags.remove("--prompt")  # A1111 has it too, and its files are imported
    pattern = rf"({'|'.join(flags)})\b|`storyloom ({'|'.join(known)})|pip install"
    files = [file for file in SOURCE.rglob("*.py") if SOURCE / "cli" not in file.parents]
    named = [text for file in files for text in sentences_in(file) if re.search(pattern, text)]
    assert named == []


def test_every_kind_is_raised_somewhere():
    source = "".join(
        file.read_text("utf-8") for file in SOURCE.rglob("*.py") if file.parent.name != "remedies"
    )
    kinds = [kind for group in Kind.__subclasses__() for kind in group if kind is not General.OTHER]
    assert set(command_line.REMEDIES) <= set(kinds)
    assert [kind for kind in kinds if str(kind) not in source] == []
