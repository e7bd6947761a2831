"""Finds the hooks in a settings file, each with the edit that removes it."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from fairtrial.agents.events import Fields
from fairtrial.agents.pointers import UnreadableError, parse_json, parse_toml
from fairtrial.config.parts import edits
from fairtrial.config.parts.edits import Edit
from fairtrial.files import File

_TABLE = re.compile(r"\s*\[\[?\s*([\w.-]+)\s*\]\]?\s*(#.*)?$")
_INDENT = re.compile(r'^([ \t]+)"', re.MULTILINE)


def hooks_in(path: str, file: File) -> list[tuple[str, int, Edit]]:
    """Return each hook's name, first line and removal. A file that does not parse has none."""
    if b"hooks" not in file.data:
        return []
    try:
        if path.endswith(".json"):
            return list(_in_json(path, file.text))
        return list(_in_toml(path, file.text)) if path.endswith(".toml") else []
    except UnreadableError:
        return []


def _in_json(path: str, text: str) -> Iterator[tuple[str, int, Edit]]:
    events = parse_json(text, comments=True)["hooks"]
    at = text.find('"hooks"')
    for event, groups in events.raw.items():
        at = max(at, text.find(json.dumps(event), at))
        for group, entry in enumerate(groups if isinstance(groups, list) else []):
            inner = Fields(entry).raw.get("hooks")
            for number, hook in enumerate(inner if isinstance(inner, list) else [entry]):
                action = _action(Fields(hook))
                at = max(at, text.find(json.dumps(action, ensure_ascii=False), at + 1))
                line = text.count("\n", 0, max(text.rfind("{", 0, at), 0)) + 1
                removal = partial(_without_hook, event, group, number)
                yield f"{event}: {action}", line, edits.Rewrite(path, removal, (group, number))


def _without_hook(event: str, group: int, number: int, file: File | None) -> File:
    assert file
    settings: dict[str, Any] = dict(parse_json(file.text, comments=True).raw)
    groups = settings["hooks"][event]
    inner = Fields(groups[group]).raw.get("hooks")
    if isinstance(inner, list) and len(inner) > 1:
        del inner[number]
    elif len(groups) > 1:
        del groups[group]
    else:
        del settings["hooks"][event]
    indent = found[1] if (found := _INDENT.search(file.text)) else None
    text = json.dumps(settings, indent=indent, ensure_ascii=False) + "\n"
    return replace(file, data=text.encode(errors="replace").replace(b"\n", edits.line_ending(file)))


def _in_toml(path: str, text: str) -> Iterator[tuple[str, int, Edit]]:
    """Yield each `[[hooks.EVENT]]` with the tables under it."""
    lines = text.removesuffix("\n").split("\n")
    tables = [(at, found[1]) for at, line in enumerate(lines) if (found := _TABLE.match(line))]
    for start, name in tables:
        top, _, event = name.partition(".")
        if top == "hooks" and event and "." not in event and "[[" in lines[start]:
            later = (at for at, other in tables if at > start and not other.startswith(f"{name}."))
            own = lines[start : next(later, len(lines))]
            (group,) = parse_toml("\n".join([*own, ""]))["hooks"].each(event)
            actions = ", ".join(map(_action, group.each("hooks")))
            yield f"{event}: {actions}", start + 1, edits.Splice(path, start + 1, len(own))


def _action(hook: Fields) -> str:
    return next(filter(None, map(hook.text, ("command", "bash", "prompt", "url", "type"))), "")
