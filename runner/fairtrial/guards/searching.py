"""Searches with patterns that a config gives, in bounded time."""

import math
import re
import time
from collections.abc import Iterable
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import regex

SECONDS = 2.0
"""Of processor time, for all the searches of one pattern in one trial."""
LONGEST = 10_000
MOST_REPEATS = 100_000
MOST_MATCHES = 1_000_001

_REPEAT = re.compile(r"(\)?)\s*\{(\d+)[,}]")


class TooSlow(Exception):
    """A pattern has used up its time."""


class Search:
    """A regular expression with a time limit. `^` and `$` match at each line."""

    def __init__(self, pattern: str) -> None:
        self._compiled = _compiled(pattern)
        self._left = SECONDS

    def starts(self, text: str, most: int = MOST_MATCHES) -> list[int]:
        """Return where each match begins. Raises TooSlow."""
        began = time.thread_time()
        try:
            if self._left <= 0:
                raise TooSlow
            matches = self._compiled.finditer(text, timeout=self._left)
            return [match.start() for match in islice(matches, most)]
        except (TimeoutError, MemoryError):
            raise TooSlow from None
        finally:
            self._left -= time.thread_time() - began

    def finds(self, text: str) -> bool:
        return bool(self.starts(text, 1))


class Globs:
    """Gitignore-style patterns with a time limit. The last one that fits a path decides."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._searches = [(Search(text), wanted) for text, wanted in _translated(tuple(patterns))]

    def fit(self, path: str) -> bool:
        fitting = (wanted for search, wanted in reversed(self._searches) if search.finds(path))
        return next(fitting, False)


def valid_regex(pattern: str) -> str:
    """Return a regular expression as it is. Raises ValueError if it cannot be used."""
    import regex

    counts = [(bool(group), int(count[:9])) for group, count in _REPEAT.findall(pattern)]
    nested = math.prod(count or 1 for of_group, count in counts if of_group)
    single = max((count for of_group, count in counts if not of_group), default=1)
    # Compiling writes out every repeat, and has no time limit.
    if len(pattern) > LONGEST or nested * max(single, 1) > MOST_REPEATS:
        raise ValueError("should be a shorter regular expression, with fewer repeats")
    try:
        _compiled(pattern)
    except (regex.error, RecursionError, OverflowError, KeyError, ValueError) as error:
        raise ValueError(f"should be a regular expression ({error})") from None
    return pattern


def valid_glob(pattern: str) -> str:
    """Return a gitignore-style pattern as it is. Raises ValueError if it cannot be used."""
    try:
        _translated((pattern,))
    except (ValueError, re.error):
        raise ValueError("should be a gitignore-style pattern") from None
    return pattern


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> "regex.Pattern[str]":
    import regex

    return regex.compile(pattern, regex.MULTILINE)


@lru_cache(maxsize=1024)
def _translated(patterns: tuple[str, ...]) -> list[tuple[str, bool]]:
    from pathspec import GitIgnoreSpec

    # People write `./src`, which git would take for a folder named `.`.
    lines = [re.sub(r"^(!?)\./", r"\1/", pattern) for pattern in patterns]
    return [
        (expression.pattern, bool(each.include))
        for each in GitIgnoreSpec.from_lines(lines).patterns
        if (expression := getattr(each, "regex", None))
    ]
