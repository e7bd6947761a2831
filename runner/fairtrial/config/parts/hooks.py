"""Finds the hooks in a settings file, each with the edit that removes it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from fairtrial.agents.events import Fields
from fairtrial.agents.pointers import UnreadableError, parse_json, parse_toml
from fairtrial.config.parts import edits
from fairtrial.config.parts.edits import Edit
from fairtrial.config.parts.json_text import Key, member_at, without_member
from fairtrial.files import File

_TABLE = re.compile(r"\s*\[\[?\s*([\w.-]+)\s*\]\]?\s*(#.*)?$")


class Hook(NamedTuple):
    event: str
    matcher: str
    action: str
    line: int
    removal: Edit


def hooks_in(path: str, file: File) -> list[Hook]:
    """Return a file's hooks. A file that does not parse has none."""
    if b"hooks" not in file.data:
        return []
    try:
        if path.endswith(".json"):
            return list(_in_json(path, file.text))
        return list(_in_toml(path, file.text)) if path.endswith(".toml") else []
    except UnreadableError:
        return []


def _in_json(path: str, text: str) -> Iterator[Hook]:
    for event, groups in parse_json(text, comments=True)["hooks"].raw.items():
        for group, entry in enumerate(groups if isinstance(groups, list) else []):
            inner, matcher = Fields(entry).raw.get("hooks"), Fields(entry).text("matcher")
            for number, hook in enumerate(inner if isinstance(inner, list) else [entry]):
                own: list[Key] = ["hooks", number] if isinstance(inner, list) else []
                start = member_at(text, ["hooks", event, group, *own]).start
                cut = partial(_without_hook, event, group, number)
                removal = edits.Rewrite(path, cut, (group, number))
                line = text.count("\n", 0, start) + 1
                yield Hook(event, matcher, _action(Fields(hook)), line, removal)


def _without_hook(event: str, group: int, number: int, file: File | None) -> File:
    """Cut out a hook, with its group and its event if it is their last."""
    assert file
    groups = parse_json(file.text, comments=True)["hooks"].raw[event]
    inner = Fields(groups[group]).raw.get("hooks")
    keys: list[Key] = ["hooks", event]
    if isinstance(inner, list) and len(inner) > 1:
        keys += [group, "hooks", number]
    elif len(groups) > 1:
        keys.append(group)
    text = without_member(file.data.decode(errors="surrogateescape"), keys)
    return replace(file, data=text.encode(errors="surrogateescape"))


def _in_toml(path: str, text: str) -> Iterator[Hook]:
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
            removal = edits.Splice(path, start + 1, len(own))
            yield Hook(event, group.text("matcher"), actions, start + 1, removal)


def _action(hook: Fields) -> str:
    return next(filter(None, map(hook.text, ("command", "bash", "prompt", "url", "type"))), "")
