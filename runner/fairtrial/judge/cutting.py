"""Shares limited room between texts."""

from collections.abc import Sequence

from fairtrial.guards.text import both_ends

_MARK = "\n[... cut here ...]\n"


def shares(sizes: Sequence[int], room: int) -> list[int]:
    """Equal shares of `room`, with what the small ones do not need going to the large ones."""
    given = [0] * len(sizes)
    for done, index in enumerate(sorted(range(len(sizes)), key=sizes.__getitem__)):
        given[index] = min(sizes[index], room // (len(sizes) - done))
        room -= given[index]
    return given


def cut(text: str, room: int) -> str:
    """Return the start and the end of a text, in at most `room` characters."""
    return both_ends(text, room, _MARK)


def loss(name: str, whole: int, shown: int) -> str:
    """Says what was left out of a text."""
    amount = f"{whole - shown:,} of {whole:,}" if shown else f"all {whole:,}"
    return f"{name}: {amount} characters"
