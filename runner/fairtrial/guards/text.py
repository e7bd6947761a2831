"""Keeps text from agents, tasks and judges plain, and cuts it to size."""

import re
from collections.abc import Sequence

CUT_MARK = "\n[fairtrial cut {:,} characters here]\n"

_CONTROL = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)
_COMMAND_AT_START = re.compile(r"^([\s+-]*):(?=:)", re.MULTILINE)


def printable(text: str) -> str:
    """Without the characters that move a cursor, set a colour or reverse the reading order."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def for_log(text: str) -> str:
    """Printable, with no workflow command: `::x::` starting a line, or `##[x]` anywhere."""
    return _COMMAND_AT_START.sub(r"\1: ", printable(text)).replace("##[", "## [")


def one_line(text: str, limit: int = 300) -> str:
    """Return the start of a text as one printable line."""
    return start_of(" ".join(printable(text).split()), limit)


def start_of(text: str, limit: int) -> str:
    """Return at most `limit` characters, ending in an ellipsis if any were cut."""
    return text if len(text) <= limit else text[: limit - 1] + "…"


def end_of(text: str, limit: int = 300) -> str:
    """Return the end of a program's output, where its point is, as one printable line."""
    return one_line(text[-limit:], limit)


def last_lines(text: str, count: int, width: int = 200) -> list[str]:
    """Return the last lines of a program's output, each cut to `width`."""
    return [start_of(line, width) for line in text.strip().splitlines()[-count:]]


def both_ends(text: str, limit: int, mark: str = CUT_MARK) -> str:
    """Return the start and the end of a text, with `mark` between, in `limit` characters.

    A `{:,}` in the mark stands for the number of characters that were cut.
    """
    if len(text) <= limit:
        return text
    half = (limit - len(mark.format(len(text)))) // 2
    if half <= 0:
        return ""
    return text[:half] + mark.format(len(text) - 2 * half) + text[-half:]


def first_few(names: Sequence[str], most: int = 5) -> str:
    """Return the first names of a list, and how many more there are."""
    shown = ", ".join(one_line(name, 120) for name in names[:most])
    return f"{shown} and {len(names) - most} more" if len(names) > most else shown


def counted(number: int, noun: str) -> str:
    """Return a number with its noun, such as "1 trial" or "2 trials"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
