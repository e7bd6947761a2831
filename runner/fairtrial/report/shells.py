"""How the command that repeats a run is spelled for each shell."""

import re
import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Shell:
    join: Callable[[Iterable[str]], str]
    line_break: str
    build: str
    folder: str
    socket: str


def _powershell_word(word: str) -> str:
    """Quote all but plain words. PowerShell also takes curly quotes for quotes."""
    if re.fullmatch(r"-{0,2}[A-Za-z][A-Za-z-]*", word):
        return word
    return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'"


SH = Shell(
    join=shlex.join,
    line_break=" \\\n  ",
    build='docker build --network "${FAIRTRIAL_BUILD_NETWORK:-default}"',
    folder='"$PWD:/repo"',
    socket='"${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock"',
)
POWERSHELL = Shell(
    join=lambda words: " ".join(map(_powershell_word, words)),
    line_break=" `\n  ",
    build="docker build",
    folder='"${PWD}:/repo"',
    socket="/var/run/docker.sock:/var/run/docker.sock",
)
