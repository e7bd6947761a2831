"""Finds and cuts members in a JSON text, and leaves the rest as it was written."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from fairtrial.agents.pointers import without_comments

_BETWEEN = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()

Key = str | int


@dataclass(frozen=True)
class Member:
    """An array's item, or an object's key with its value."""

    start: int
    value_start: int
    end: int


def member_at(text: str, keys: Sequence[Key]) -> Member:
    """Return where the member that some keys lead to is written, in a valid JSON object."""
    bare = without_comments(text)
    found = Member(0, bare.index("{"), len(bare))
    for key in keys:
        found = _members(bare, found.value_start)[key]
    return found


def without_member(text: str, keys: Sequence[Key]) -> str:
    """Return the text without one member and its comma."""
    member, bare = member_at(text, keys), without_comments(text)
    before, after = text[: member.start], text[member.end :]
    if bare[member.end :].lstrip().startswith(","):
        return before + text[bare.index(",", member.end) + 1 :].lstrip()
    last = len(bare[: member.start].rstrip()) - 1  # A comma, or the opening bracket.
    comments = before[last + 1 :] if before[last + 1 :].strip() else ""
    if bare[last] == ",":
        return before[:last] + comments + after
    return before[: last + 1] + comments + after.lstrip()


def _members(bare: str, opening: int) -> dict[Key, Member]:
    found: dict[Key, Member] = {}
    end = opening + 1
    while bare[start := _skipped(bare, end)] not in "]}":
        key: Key = len(found)
        value_start = start
        if bare[opening] == "{":
            key, end = _DECODER.raw_decode(bare, start)
            value_start = _skipped(bare, end)
        _, end = _DECODER.raw_decode(bare, value_start)
        found[key] = Member(start, value_start, end)
    return found


def _skipped(bare: str, at: int) -> int:
    gap = _BETWEEN.match(bare, at)
    return gap.end() if gap else at
