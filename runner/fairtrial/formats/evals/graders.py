"""Spells each grader of `claude plugin eval` as a rule."""

import glob
import posixpath
import re
from collections.abc import Callable
from typing import Any

from fairtrial.config.patterns import exactly
from fairtrial.errors import ConfigError
from fairtrial.files import File
from fairtrial.formats.evals.javascript import pattern_of, pattern_of_glob
from fairtrial.formats.evals.plugin_schema import FileTarget, GraderEntry, ToolEntry
from fairtrial.guards.searching import valid_regex
from fairtrial.guards.text import both_ends

Keys = dict[str, Any]
ReadFile = Callable[[str], File | None]
"""Reads a file of the case's folder."""

_LONGEST_BASELINE = 30_000
_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
_SEARCHED = {"last_message": "answer", "trace": "events", "mock_calls": "mcp_calls"}
_LOOKED_AT = {
    "last_message": "the agent's final answer",
    "trace": "the agent's whole session",
    "files": "the list of files that the agent created",
    "mock_calls": "the agent's calls of MCP tools",
}


def rule_keys(entry: GraderEntry, read: ReadFile) -> Keys:
    """Return a grader's rule. Raises ConfigError, whose cause is to follow the grader's name."""
    match entry.type:
        case "regex":
            return _regex(entry)
        case "tool_used":
            return _tool_used(entry)
        case "tool_order":
            first, second = _tool(_needed(entry, "before")), _tool(_needed(entry, "after"))
            return {"require": {"tools": [second, {**first, "before": {"tools": second}}]}}
        case "file_exists":
            pattern = pattern_of_glob(posixpath.normpath(_needed(entry, "path")))
            return {"require" if entry.exists else "forbid": {"created": {"regex": pattern}}}
        case "llm":
            return _llm(entry)
        case "baseline":
            return _baseline(entry, read)


def _needed(entry: GraderEntry, key: str) -> Any:
    if not (value := getattr(entry, key)):
        raise ConfigError(f"has no `{key}`.", "Add it.")
    return value


def _pattern(key: str, source: str, flags: str = "") -> str:
    try:
        return valid_regex(pattern_of(source, flags))
    except ValueError as error:
        raise ConfigError(f"has a `{key}` that {error}.", "Repair it.") from None


def _regex(entry: GraderEntry) -> Keys:
    match: Keys = {"regex": _pattern("pattern", _needed(entry, "pattern"), entry.flags)}
    if count := re.fullmatch(r"count:\s*(\d{1,6})", entry.match):
        match |= {"min": int(count[1]), "max": int(count[1])}
    elif entry.match not in ("contains", "not_contains"):
        raise ConfigError("has an unknown `match`.", "Use contains, not_contains or count:N.")
    keys: Keys = {"require": {}}
    if isinstance(entry.target, FileTarget):
        key, exists = "content", _existing(entry.target)
        match["files"] = exists["files"]
        keys["require"][key] = [exists]
    else:
        key = _SEARCHED.get(entry.target, "created")
    side = "forbid" if entry.match == "not_contains" else "require"
    keys.setdefault(side, {}).setdefault(key, []).append(match)
    return keys


def _existing(target: FileTarget) -> Keys:
    """A grader of a file fails if there is none, whatever it asks."""
    return {"files": list(exactly([posixpath.normpath(target.path)])), "regex": r"\A"}


def _tool(given: str | ToolEntry) -> Keys:
    entry = ToolEntry(tool=given) if isinstance(given, str) else given
    named = {"name": glob.escape(entry.tool)}
    if entry.input_match:
        named["input"] = _pattern("input_match", entry.input_match)
    return named


def _tool_used(entry: GraderEntry) -> Keys:
    match = _tool(ToolEntry(tool=_needed(entry, "tool"), input_match=entry.input_match))
    if entry.max is not None and entry.min > entry.max:
        raise ConfigError("can never pass: its `min` is above its `max`.", "Add `min: 0`.")
    if entry.max == 0:
        return {"forbid": {"tools": match}}
    return {"require": {"tools": {**match, "min": entry.min, "max": entry.max}}}


def _llm(entry: GraderEntry) -> Keys:
    focus, required = entry.focus, dict[str, Any]()
    if isinstance(focus, FileTarget):
        if focus.path.lower().endswith(_PICTURES):
            raise ConfigError(
                "cannot be honoured: its `focus` is a picture, and the judge reads only text.",
                "Grade a text file.",
            )
        what, required = f"the file {focus.path}", {"content": _existing(focus)}
    else:
        what = _LOOKED_AT[focus]
    question = f"Look only at {what}. Does it pass these criteria? {_needed(entry, 'criteria')}"
    return {"require": {**required, "ask": question}}


def _baseline(entry: GraderEntry, read: ReadFile) -> Keys:
    file = read(_needed(entry, "baseline_file"))
    if file is None:
        raise ConfigError("has a `baseline_file` that the case's folder lacks.", "Commit it there.")
    reference = both_ends(file.text.replace("\r\n", "\n"), _LONGEST_BASELINE)
    question = (
        "Does the agent's session meet these criteria at least as well as the reference session?\n"
        f"{_needed(entry, 'criteria')}\n\nThe reference session:\n{reference}"
    )
    return {"require": {"ask": question}}
