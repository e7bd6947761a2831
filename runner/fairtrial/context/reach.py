"""Whether a change can reach the model.

Much reaches it only later in a trial: a skill's body, a reference, a hook's script, a folder's own
instructions. So equal first requests prove nothing alone. Every changed file must also be of a
kind that the CLI uses at the start or never. Whatever is in doubt counts as reaching the model.
"""

import json
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import unified_diff
from functools import cached_property

from fairtrial.agents.base import Bypassed
from fairtrial.agents.installed import MANIFEST
from fairtrial.agents.pointers import (
    FRONT_MATTER,
    UnreadableError,
    front_matter,
    parse_json,
    parse_toml,
)
from fairtrial.config.outline import Outline
from fairtrial.config.overlay import overlay
from fairtrial.config.setup.hunks import hunks
from fairtrial.config.suite import Layout, Variant
from fairtrial.context.request import ModelRequest
from fairtrial.context.setup import Setup
from fairtrial.files import File
from fairtrial.records.context import Context
from fairtrial.records.verdict import Untested

_PER_SESSION = re.compile(
    r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b[0-9a-f]{7,64}\b|\d\d:\d\d:\d\d(?:\.\d+)?"
)
"""Ids of sessions and commits, and times, which differ between any two starts."""
_LISTED = {"none": "without its description", "cut": "with its description cut"}


@dataclass(frozen=True)
class Sighting:
    """One arm's set-up, and what its CLI sent."""

    setup: Setup
    request: ModelRequest | None
    context: Context


@dataclass(frozen=True)
class Change:
    """Two arms whose CLIs were both heard."""

    base: Sighting
    head: Sighting

    @cached_property
    def diff(self) -> list[str]:
        """The lines of the request that differ."""
        lines = unified_diff(self._lines(self.base), self._lines(self.head), n=0, lineterm="")
        return [line for line in list(lines)[2:] if not line.startswith("@@")]

    @cached_property
    def unreached(self) -> bool:
        """Whether nothing of the change reaches the model, now or later in a trial."""
        base, head = self.base.setup, self.head.setup
        if self.diff or _apart_from_files(base.variant) != _apart_from_files(head.variant):
            return False
        if not (_taken_away(base) ^ _taken_away(head)) <= set(self._changed):
            return False
        explained = [self._versions(path) for path in self._reasons]
        copies = (path for path in self._changed if self._versions(path) in explained)
        return bool(self._reasons) and set(self._changed) == {
            *self._reasons,
            *filter(self._is_original, copies),
        }

    @property
    def untested(self) -> list[Untested]:
        """All of an unreached change. Of any other, the lines that were added beyond a cut."""
        reasons = self._reasons if self.unreached else dict(self._added_beyond_a_cut())
        setups = self.head.setup, self.base.setup
        named = {
            next(each for each in setups if path in each.files).origin(path): why
            for path, why in reasons.items()
        }
        variant = self.head.setup.variant.name
        return [
            Untested(what=what, why=why, reason="not-sent", variant=variant)
            for what, why in named.items()
        ]

    @property
    def only_passed_over(self) -> bool:
        """Whether the change is only to instruction files that this CLI does not load at all."""
        return self.unreached and all(map(self._is_passed_over, self._reasons))

    @cached_property
    def _changed(self) -> list[str]:
        base, head = self.base.setup.files, self.head.setup.files
        return sorted(path for path in {*base, *head} if base.get(path) != head.get(path))

    @cached_property
    def _reasons(self) -> dict[str, str]:
        """Why each changed file would not reach the model later, if it is not in the request."""
        reasons = {
            path: self._of_instructions(path) or self._of_skill(path) or self._of_settings(path)
            for path in self._changed
        }
        return {path: why for path, why in reasons.items() if why and not self._is_named(path)}

    @property
    def _cli(self) -> str:
        return f"The {self.head.setup.agent.name} CLI"

    def _versions(self, path: str) -> tuple[File | None, File | None]:
        return self.base.setup.files.get(path), self.head.setup.files.get(path)

    def _of_instructions(self, path: str) -> str | None:
        if path not in (*self.base.setup.instructions, *self.head.setup.instructions):
            return None
        if self._is_passed_over(path):
            if self._is_named(path, in_prose=True) or not self._brings_its_own_instructions:
                return None
            return f"{self._cli} does not load {path} beside this workspace's other instructions."
        cuts = (self._cut(path, arm) for arm in (self.head, self.base))
        return next(filter(None, cuts), f"{self._cli} sends the same text as before.")

    def _is_passed_over(self, path: str) -> bool:
        arms = (arm for arm in (self.base, self.head) if path in arm.setup.files)
        return all(path in arm.context.unsent for arm in arms)

    @property
    def _brings_its_own_instructions(self) -> bool:
        """Whether the variant's own file is loaded in a passed-over one's place, on any task."""
        return all(
            any(file.path in arm.setup.instructions for file in arm.context.files)
            for arm in (self.base, self.head)
        )

    def _cut(self, path: str, arm: Sighting) -> str | None:
        for file in arm.context.files:
            if file.cut_at and arm.setup.files[file.path] == arm.setup.files.get(path):
                return (
                    f"{self._cli} stops reading {path} at line {file.cut_at:,} of {file.lines:,}, "
                    "and the change comes after that."
                )
        return None

    def _added_beyond_a_cut(self) -> Iterator[tuple[str, str]]:
        for file in self.head.context.files:
            before, after = self._versions(file.path)
            if not (file.cut_at and after and file.path in self.head.setup.instructions):
                continue
            found = hunks({file.path: before} if before else {}, {file.path: after})
            beyond = [
                number
                for hunk in found
                for number, line in enumerate(hunk.added, hunk.line)
                if number >= file.cut_at and line.strip() not in self._sent_by_head
            ]
            if beyond and not self._is_named(file.path):
                stop = f"{self._cli} stops reading {file.path} at line {file.cut_at:,}"
                yield file.path, f"{stop}, so the change to line {beyond[0]:,} is not sent."

    @property
    def _sent_by_head(self) -> str:
        return self.head.request.text if self.head.request else ""

    def _of_skill(self, path: str) -> str | None:
        before, after = self._versions(path)
        skill = next((each for each in self.head.setup.skills if each.path == path), None)
        if not (skill and before and after) or _undescribed(before) != _undescribed(after):
            return None
        for state, how in _LISTED.items():
            if all(skill.name in arm.context.skills_with(state) for arm in (self.base, self.head)):
                return f"{self._cli} lists {skill.name} {how}, and nothing else of it changed."
        return None

    def _of_settings(self, path: str) -> str | None:
        idle = [
            each
            for each in self.head.setup.agent.bypassed
            if path in each.files and not any(map(self._is_in_set_up, each.unless))
        ]
        if not idle or self.head.setup.task.session.tools is not None:
            return None
        try:
            before, after = (_settings(path, file) for file in self._versions(path))
        except UnreadableError:
            return None
        if before == after:
            return "It holds the same settings as before."
        if _without(idle, before) != _without(idle, after):
            return None
        return "Only what the agent may do without asking changed, and a trial never asks."

    def _is_in_set_up(self, word: str) -> bool:
        setups = self.base.setup, self.head.setup
        return any(word in file.text for setup in setups for file in setup.files.values())

    def _is_named(self, path: str, *, in_prose: bool = False) -> bool:
        """Tell whether the method, a script or, if asked, any other file may lead to a file."""
        name = posixpath.basename(path)
        for setup in (self.base.setup, self.head.setup):
            variant = setup.variant
            texts = [variant.method, variant.settings.system_prompt or ""]
            texts += [
                file.text
                for each, file in setup.files.items()
                if each != path and (in_prose or not each.endswith(".md"))
            ]
            if any(name in text for text in texts):
                return True
        return False

    def _is_original(self, path: str) -> bool:
        """Tell whether a file is only where a link or a published skill comes from."""
        setup = self.head.setup
        own, layout = posixpath.join(setup.task.folder or "", path), setup.variant.layout
        is_target = own in layout.targets.values()
        if path.endswith(MANIFEST):
            return is_target or own in layout.published
        is_read_itself = own in layout.all_matched or self._is_named(path, in_prose=True)
        return is_target and not is_read_itself

    def _lines(self, arm: Sighting) -> list[str]:
        request = arm.request
        assert request
        tools = (f"Tool {name}: {definition}" for name, definition in request.tools.items())
        text = "\n".join([f"Model: {request.model} {request.settings}", request.text, *tools])
        for copy, first in arm.setup.copies_of_skills.items():
            text = text.replace(copy, first)  # OpenCode lists whichever it happens to read last.
        text = _PER_SESSION.sub(lambda found: found[0] if found[0] in self._own_ids else "…", text)
        return text.split("\n")

    @cached_property
    def _own_ids(self) -> set[str]:
        """What looks like a session's id, and is the changed files' own text."""
        files = (file for path in self._changed for file in self._versions(path) if file)
        return {found for file in files for found in _PER_SESSION.findall(file.text)}


def _apart_from_files(variant: Variant) -> Variant:
    settings = variant.settings
    return replace(
        variant,
        settings=replace(
            settings,
            skills={name: {} for name in settings.skills},
            plugins={name: {} for name in settings.plugins},
        ),
        fingerprint="",
        files={},
        layout=Layout(),
        placed={},
        parts={},
        outline=Outline(),
        watched=(),
    )


def _taken_away(setup: Setup) -> set[str]:
    return set(overlay(setup.variant, setup.task).removed) - set(setup.files)


def _undescribed(skill: File) -> object:
    """Return a SKILL.md without its description. One that cannot be parsed is kept whole."""
    text = skill.text.replace("\r\n", "\n")
    fields, found = front_matter(text).raw, FRONT_MATTER.match(text)
    if not (found and fields.get("description")):
        return text
    return {**fields, "description": ""}, text[found.end() :]


def _settings(path: str, file: File | None) -> dict[str, object]:
    text = file.text if file else ""
    return (parse_toml(text) if path.endswith(".toml") else parse_json(text)).raw


def _without(idle: Sequence[Bypassed], settings: Mapping[str, object]) -> dict[str, object]:
    """Return settings by their dotted keys, two levels deep, without the valid idle ones."""
    valid = {each.key: each.valid for each in idle}
    flat: dict[str, object] = {}
    for name, value in settings.items():
        if isinstance(value, dict) and any(key.startswith(f"{name}.") for key in valid):
            flat |= {f"{name}.{inner}": each for inner, each in value.items()}
        else:
            flat[name] = value
    return {
        key: value
        for key, value in flat.items()
        if not (key in valid and re.fullmatch(valid[key], json.dumps(value, default=str)))
    }
