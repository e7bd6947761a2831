"""Lets a search be written as plain steps, and be replayed from the trials that it has had."""

from collections.abc import Generator, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias, TypeVar

Result = TypeVar("Result")


class Slot(NamedTuple):
    """One trial that a search wants. Steps that want the same slot share the trial."""

    task: str
    without: frozenset[int]
    stage: str
    number: int


@dataclass(frozen=True)
class Outcome:
    """What a trial showed. One that ended in an error showed nothing."""

    figures: Mapping[str, float] = field(default_factory=dict)
    """From 0 to 1, by the names of their metrics."""
    skills: frozenset[str] = frozenset()
    """Those that it used."""
    tools: frozenset[str] = frozenset()


Steps: TypeAlias = Generator[list[Slot], None, Result]
"""Yields slots, and goes on once all of them have their outcomes."""


def side_by_side(searches: Iterable[Steps[Result]]) -> Steps[list[Result]]:
    """Take several searches forward together, and return their results in order."""
    going = dict(enumerate(searches))
    results: dict[int, Result] = {}
    while going:
        wanted: list[Slot] = []
        for number, search in list(going.items()):
            try:
                wanted += next(search)
            except StopIteration as end:
                results[number] = end.value
                del going[number]
        yield list(dict.fromkeys(wanted))
    return [results[number] for number in sorted(results)]
