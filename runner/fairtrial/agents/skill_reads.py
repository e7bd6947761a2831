"""Tells reading a skill from merely listing, searching or writing it."""

import posixpath
import re
from collections.abc import Iterable

from fairtrial.agents.events import Fields
from fairtrial.agents.shell_words import simple_commands
from fairtrial.records.parts import skill_stem
from fairtrial.records.trace import ToolCall

PLUGINS = "fairtrial-plugins"
"""The name of the folder that holds a variant's plugins."""

_SHOWS_A_FILE = {"cat", "head", "tail", "sed", "awk", "nl", "less", "more", "bat", "tac"}
_SKILL_FILE = re.compile(r"skills/(?:[^/]{1,80}/){0,4}?([^/${}]{1,80})/SKILL\.md\Z")
_IN_PLUGIN = re.compile(rf"/{PLUGINS}/([^/]+)/(?:.*/)?([^/]+)/SKILL\.md\Z")
_UNDER_SKILLS = re.compile(r"\bskills/([\w./-]+)")
_DEPTH = 3


def skills_touched(calls: Iterable[ToolCall], names: Iterable[str]) -> list[str]:
    """Return those of the skills into whose folder some call reached, as to run a script."""
    texts = (text for call in calls for text in (call.command or "", *call.paths))
    paths = (found for text in texts for found in _UNDER_SKILLS.findall(text))
    folders = {part for path in paths if not path.endswith("SKILL.md") for part in path.split("/")}
    return sorted(name for name in names if skill_stem(name) in folders)


def skills_of(call: ToolCall) -> list[str]:
    """Return the skills that a call invoked, or whose SKILL.md it read."""
    names: list[str | None] = []
    if call.kind == "skill":
        arguments = Fields(call.arguments)
        names.append((arguments.text("skill") or arguments.text("name")).lstrip("/"))
    elif call.kind == "read":
        names += map(skill_at, call.paths)
    elif call.command and "SKILL.md" in call.command:
        names += map(skill_at, files_shown(call.command))
    return [] if call.failed else [name for name in names if name]


def skill_at(path: str) -> str | None:
    """Return the name of the skill whose SKILL.md lies at a path."""
    if found := _IN_PLUGIN.search(path):
        return f"{found[1]}:{found[2]}"
    found = _SKILL_FILE.search(path)
    return found[1] if found else None


def files_shown(line: str, depth: int = _DEPTH) -> list[str]:
    """Return the words of a command line that may be files whose text it prints."""
    folder, shown = "", list[str]()
    for program, *arguments in simple_commands(line):
        program = posixpath.basename(program)
        if program == "cd" and arguments:
            folder = posixpath.join(folder, arguments[-1])
        elif program in ("sh", "bash", "zsh") and arguments and depth:
            shown += files_shown(arguments[-1], depth - 1)
        elif program in _SHOWS_A_FILE and not any(word.startswith("-i") for word in arguments):
            shown += (posixpath.normpath(posixpath.join(folder, word)) for word in arguments)
    return shown
