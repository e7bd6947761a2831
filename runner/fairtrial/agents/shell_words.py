"""Splits shell command lines into words, without running or expanding anything."""

import posixpath
import re
import shlex
from collections.abc import Sequence

LONGEST = 20_000
_OPERATORS = "();<>|&\n"
_KEYWORDS = {"if", "then", "else", "elif", "do", "while", "until", "!", "{", "exec", "env", "time"}
_ASSIGNMENT = re.compile(r"\w+=")
_INTERPRETER = re.compile(r"(ba|z|da)?sh|python[\d.]*|node|bun|deno|tsx|ruby|perl|php|uv|source|\.")
_SCRIPT = re.compile(r"\S+\.(sh|bash|py|[cm]?[jt]s|rb|pl|php)")


def simple_commands(line: str) -> list[list[str]]:
    """Return the words of each command in a line, without keywords and files written to."""
    joined = line[:LONGEST].replace("\\\n", " ")
    lexer = shlex.shlex(joined, posix=True, punctuation_chars=_OPERATORS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    commands: list[list[str]] = [[]]
    written_to = False
    try:
        for word in lexer:
            if word and not word.strip(_OPERATORS):
                written_to = ">" in word
                if not written_to and word != "<":
                    commands.append([])
            elif written_to:
                written_to = False
            elif commands[-1] or not (word in _KEYWORDS or _ASSIGNMENT.match(word)):
                commands[-1].append(word)
    except ValueError:
        pass  # A quotation is left open. The words before it still count.
    return [command for command in commands if command]


def programs_in(command: Sequence[str]) -> list[str]:
    """Return the files that a command surely runs: its program if a path, and that one's script."""
    program, *arguments = command
    found = [program] if "/" in program else []
    if _INTERPRETER.fullmatch(posixpath.basename(program)):
        script = next((word for word in arguments if word != "run"), "")
        if _SCRIPT.fullmatch(script.replace(" ", "_")) and not script.startswith("-"):
            found.append(script)
    return found
