"""Splits shell command lines into words, without running or expanding anything."""

import posixpath
import re
from collections.abc import Sequence
from itertools import dropwhile

from fairtrial.shell.parsing import parse

LONGEST = 20_000
_PREFIX = re.compile(r"(exec|env|time)$|\w+=")
_INTERPRETER = re.compile(r"(ba|z|da)?sh|python[\d.]*|node|bun|deno|tsx|ruby|perl|php|uv|source|\.")
_SCRIPT = re.compile(r"\S+\.(sh|bash|py|[cm]?[jt]s|rb|pl|php)")


def simple_commands(line: str) -> list[list[str]]:
    """Return the words of each command in a line, without keywords and files written to."""
    try:
        commands = parse(line[:LONGEST])
    except RecursionError:
        return []
    words = ([*dropwhile(_PREFIX.match, each.words), *each.reads] for each in commands)
    return list(filter(None, words))


def programs_in(command: Sequence[str]) -> list[str]:
    """Return the files that a command surely runs: its program if a path, and that one's script."""
    program, *arguments = command
    found = [program] if "/" in program else []
    if _INTERPRETER.fullmatch(posixpath.basename(program)):
        script = next((word for word in arguments if word != "run"), "")
        if _SCRIPT.fullmatch(script.replace(" ", "_")) and not script.startswith("-"):
            found.append(script)
    return found
