"""Finds the words of a rule's `source` in the files under test."""

import re
from bisect import bisect_right
from functools import lru_cache
from itertools import accumulate

from fairtrial.files import Files

_LINE_START = re.compile(r"^\s*(?:>\s*)*(?:(?:#{1,6}|[-+*]|\d{1,3}[.)])\s+)?")
_LINK = re.compile(r"\[([^\[\]]{0,300})\]\([^()\s]{0,500}\)")
_PLAIN = str.maketrans("‘’“”–—", "''\"\"--", "*_`~\\\ufeff")


def find_source(words: str, files: Files) -> list[tuple[str, int, int]]:
    """Return the path, first line and last line of each place that holds the words.

    Letter case, line wrapping and Markdown's emphasis make no difference. Lines count from 1.
    """
    wanted = _flattened(words)[0].strip().rstrip(".")
    if not wanted:
        return []
    found = []
    for path in sorted(files):
        if files[path].link or b"\0" in files[path].data[:8000]:
            continue
        text, ends = _flattened(files[path].text)
        start = text.find(wanted)
        while start >= 0:
            last = start + len(wanted) - 1
            found.append((path, bisect_right(ends, start) + 1, bisect_right(ends, last) + 1))
            start = text.find(wanted, last + 1)
    return list(dict.fromkeys(found))


@lru_cache(maxsize=512)
def _flattened(text: str) -> tuple[str, list[int]]:
    """Return a text as one plain line, and the offset at which each of its lines ends."""
    lines = ["".join(f"{word} " for word in _words(line)) for line in text.split("\n")]
    return "".join(lines), list(accumulate(map(len, lines)))


def _words(line: str) -> list[str]:
    bare = _LINK.sub(r"\1", _LINE_START.sub("", line.lstrip("\ufeff"), count=1))
    return bare.translate(_PLAIN).casefold().split()
