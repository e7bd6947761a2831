"""Reads a judge's reply. Nothing is clamped, guessed or filled in."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fairtrial.guards.text import one_line
from fairtrial.records.judgement import Dimension

LONGEST_REPLY = 1_000_000
LONGEST_REASON = 2_000
MOST_QUOTES = 50

_VERDICT_START = re.compile(r'\{\s*"(?:dimensions|summary)"\s*:')
_LAYOUT = re.compile(r"\\[nrt]|\W")


class Unreadable(Exception):
    """Says what is wrong with a reply, in words that are also shown to the judge."""


@dataclass(frozen=True)
class Marks:
    scores: dict[str, float]
    reasons: dict[str, str]
    summary: str


def reply_schema(dimensions: Sequence[Dimension], strict: bool) -> dict[str, Any]:
    """Return a schema that admits each dimension exactly once.

    A `strict` one keeps to what servers can enforce while the model writes. They cannot tell a
    list's entries apart, so it has a key for each dimension. The other is for checking a list
    afterwards. Ranges are left to `parse`, since Anthropic's API takes none.
    """
    if strict:
        marks = _closed({"reasoning": {"type": "string"}, "score": {"type": "number"}})
        by_name = _closed({each.name: marks for each in dimensions})
        return _closed({"dimensions": by_name, "summary": {"type": "string"}})
    entry = {
        "type": "object",
        "properties": {
            "name": {"type": "string", "enum": [each.name for each in dimensions]},
            "reasoning": {"type": "string"},
            "score": {"type": "number"},
        },
        "required": ["name", "reasoning", "score"],
    }
    named = [
        {"type": "object", "properties": {"name": {"const": each.name}}} for each in dimensions
    ]
    entries = {
        "type": "array",
        "items": entry,
        "maxItems": len(dimensions),
        "allOf": [{"contains": each} for each in named],
    }
    return {
        "type": "object",
        "properties": {"dimensions": entries, "summary": {"type": "string"}},
        "required": ["dimensions"],
    }


def _closed(properties: dict[str, Any]) -> dict[str, Any]:
    """Return the schema of an object that has these keys and no others."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def parse(reply: str, dimensions: Sequence[Dimension], work: str) -> Marks:
    """The judge's own verdict, which must end the reply. Raises Unreadable.

    A verdict that also stands in the `work` is a quotation. Of two others, neither is believed.
    """
    if len(reply) > LONGEST_REPLY:
        raise Unreadable("it is too long")
    reply = reply.strip()
    found = _objects(reply)
    if not found or reply[found[-1][1] :].strip() not in ("", "```"):
        raise Unreadable("it does not end with a whole JSON object")
    planted = _LAYOUT.sub("", work)
    *earlier, last = (_LAYOUT.sub("", reply[start:end]) for start, end in found)
    marks = _marks(_DECODER.decode(reply[slice(*found[-1])]), dimensions)
    if last in planted:
        raise Unreadable("it repeats a verdict that stands in the work")
    if any(other != last and other not in planted for other in earlier):
        raise Unreadable("it holds more than one verdict")
    return marks


def _objects(reply: str) -> list[tuple[int, int]]:
    """Where the outermost verdicts lie."""
    starts = [match.start() for match in _VERDICT_START.finditer(reply)]
    if len(starts) > MOST_QUOTES:
        raise Unreadable("it holds more than one verdict")
    spans: list[tuple[int, int]] = []
    for start in [0, *starts] if reply.startswith("{") else starts:
        if spans and start < spans[-1][1]:
            continue
        try:
            spans.append((start, _DECODER.raw_decode(reply, start)[1]))
        except (ValueError, RecursionError):
            # What follows may lie inside this broken verdict, as a quotation in its reasoning.
            if start in starts:
                raise Unreadable("its JSON is cut off or invalid") from None
    return spans


def _marks(verdict: dict[str, Any], dimensions: Sequence[Dimension]) -> Marks:
    entries = verdict.get("dimensions")
    if isinstance(entries, dict) and all(isinstance(marks, dict) for marks in entries.values()):
        entries = [{**marks, "name": name} for name, marks in entries.items()]
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise Unreadable("it has no list of `dimensions`")
    maxima = {each.name: each.max for each in dimensions}
    scores, reasons = {}, {}
    for entry in entries:
        name, score = entry.get("name"), entry.get("score")
        if not isinstance(name, str) or name not in maxima:
            raise Unreadable("it scores a dimension that is not in the rubric")
        if name in scores:
            raise Unreadable(f"it scores {name} twice")
        if type(score) not in (int, float) or not 0 <= score <= maxima[name]:
            raise Unreadable(f"the score for {name} is not a number from 0 to {maxima[name]:g}")
        scores[name], reasons[name] = float(score), _words(entry.get("reasoning"))
    if missing := [name for name in maxima if name not in scores]:
        raise Unreadable(f"it has no score for {', '.join(missing)}")
    return Marks(scores, reasons, _words(verdict.get("summary")))


def _words(value: object) -> str:
    return one_line(value, LONGEST_REASON) if isinstance(value, str) else ""


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise ValueError("a key is repeated")
    return fields


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False)
