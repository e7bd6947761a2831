"""Finds each time that the thing which a condition names happened."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any

from fairtrial.config.rule_schema import (
    CommandMatch,
    CommandUse,
    LineMatch,
    Match,
    Moment,
    Ordered,
    PathMatch,
    SkillMatch,
    SkillUse,
    TextMatch,
    ToolMatch,
    ToolUse,
)
from fairtrial.guards.searching import Globs, Search
from fairtrial.records.parts import skill_stem
from fairtrial.rules.commands import holds_words, is_command, stands_in
from fairtrial.rules.conduct import Conduct
from fairtrial.rules.sessions import event_lines, input_as, mcp_lines
from fairtrial.rules.timeline import START, Time, Timeline, tool_input

_BY_PRODUCT = re.compile(
    r"(?:^|/)(node_modules|__pycache__|\.?venv|\.tox|\.\w+_cache|\.hypothesis|[^/]+\.egg-info)/"
)
_LONG_FORMS: Mapping[str, tuple[type[Match], str]] = {
    **dict.fromkeys(["changed", "created", "deleted"], (PathMatch, "files")),
    **dict.fromkeys(["answer", "output", "trace", "events", "mcp_calls"], (TextMatch, "text")),
    "diff": (LineMatch, "text"),
    "ran": (CommandMatch, "command"),
    "tools": (ToolMatch, "name"),
    "skills": (SkillMatch, "name"),
}


class NotRecorded(Exception):
    """Says what a trial lacks for an answer."""


@dataclass(frozen=True)
class Occurrence:
    evidence: str
    """Not redacted yet."""
    counts: bool | None = True
    """False for a near miss, which explains an absence. None if the trial does not tell."""
    time: Time = START


def long_form(key: str, value: str | Match) -> Match:
    """Return a condition's value as a section, also if it was written as plain text."""
    if not isinstance(value, str):
        return value
    kind, field = _LONG_FORMS[key]
    given: dict[str, Any] = {field: [value]}
    return kind.model_construct(**given)


def files_among(paths: Iterable[str], files: Sequence[str], without: Sequence[str]) -> list[str]:
    """Return the paths that fit. Caches and installed packages count only if they are named."""
    wanted, unwanted, named = Globs(files or ["*"]), Globs(without), " ".join(files)

    def is_by_product(path: str) -> bool:
        found = _BY_PRODUCT.search(path)
        if not found or (path.endswith(".pyc") and ".pyc" in named):
            return False
        return found[1].rpartition(".")[2] not in named

    return [p for p in paths if not is_by_product(p) and wanted.fit(p) and not unwanted.fit(p)]


@dataclass(frozen=True)
class Finder:
    conduct: Conduct
    loose: bool = False
    """Whether the plain words of a `ran` also count as a command's arguments."""

    def find(self, key: str, value: str | Match) -> list[Occurrence]:
        """Raises NotRecorded or TooSlow."""
        match = long_form(key, value)
        if isinstance(match, PathMatch):
            return list(self._paths(key, match))
        if isinstance(match, LineMatch):
            return list(self._lines(key, match))
        if isinstance(match, TextMatch):
            return list(_matches(_search(match), self._text(key)))
        if isinstance(match, CommandUse):
            found = self._commands(match, self.loose and isinstance(value, str))
        elif isinstance(match, ToolUse):
            found = self._tools(match)
        else:
            assert isinstance(match, SkillUse)
            found = self._skills(match)
        return self._in_order(list(found), match) if isinstance(match, Ordered) else list(found)

    def _paths(self, key: str, match: PathMatch) -> Iterator[Occurrence]:
        if self.conduct.edits is None:
            raise NotRecorded("No diff was recorded.")
        search = Search(match.regex or "")
        for path in files_among(getattr(self.conduct.edits, key), match.files, match.without):
            if search.finds(path):
                yield Occurrence(f"{key} {path}")

    def _lines(self, key: str, match: LineMatch) -> Iterator[Occurrence]:
        texts, search = self._texts_by_file(key), _search(match)
        for path in files_among(texts, match.files, match.without):
            if (text := texts[path]) is None:
                yield Occurrence(f"{path} is too large to read.", None)
            else:
                yield from _matches(search, text, f"{path}: ")

    def _texts_by_file(self, key: str) -> Mapping[str, str | None]:
        edits, contents = self.conduct.edits, self.conduct.contents
        if key == "content":
            if contents is None:
                raise NotRecorded("The finished workspace is gone.")
            return contents
        if edits is None:
            raise NotRecorded("No diff was recorded.")
        deleted = set(edits.deleted)
        return {path: edits.added.get(path) for path in edits.changed if path not in deleted}

    def _text(self, key: str) -> str:
        if key == "trace":
            return self._timeline.text
        trace = self.conduct.trace
        if key in ("events", "mcp_calls") and self._timeline and trace:
            return event_lines(trace) if key == "events" else mcp_lines(trace)
        text = self.conduct.output if key == "output" else trace.answer if trace else None
        if text is None:
            raise NotRecorded(f"No {key} was recorded.")
        return text

    def _commands(self, match: CommandUse, loose: bool) -> Iterator[Occurrence]:
        search, printed = Search(match.regex or ""), Search(match.output or "")
        calls = set()
        for ran in self._timeline.commands:
            command, line = ran.command, ran.call.command or ""
            is_named = not match.command or any(
                is_command(words, command, line) or (loose and holds_words(words, command))
                for words in match.command
            )
            # A here-document is only text, unless the rule names the command that reads it.
            texts = command.text, command.plain, *([command.stdin] if match.command else ())
            if not (is_named and any(map(search.finds, texts))):
                continue
            calls.add(ran.time[0])
            found = Occurrence(f"ran {command.text}", time=ran.time)
            if not printed.finds(ran.call.output):
                yield _missed(found, "which printed something else")
            else:
                yield _with_outcome(found, ran.succeeded, match.succeeded)
        for time, line in self._timeline.garbled:
            has_words = not match.command or any(stands_in(words, line) for words in match.command)
            if time[0] not in calls and has_words and search.finds(line):
                yield Occurrence(f"ran a line that cannot be parsed: {line}", None, time)

    def _tools(self, match: ToolUse) -> Iterator[Occurrence]:
        search = Search(match.input or "")
        for time, call in self._timeline.calls:
            is_named = any(
                fnmatchcase(call.name.lower(), name.lower()) or name == call.kind
                for name in match.name
            )
            inputs = [tool_input(call)] if is_named else [input_as(n, call) for n in match.name]
            if any(map(search.finds, filter(None, inputs))):
                found = Occurrence(f"called {call.name} {tool_input(call)}", time=time)
                yield _with_outcome(found, self._timeline.status(call), match.succeeded)

    def _skills(self, match: SkillUse) -> Iterator[Occurrence]:
        trace = self.conduct.trace
        order = (getattr(match, key, None) for key in ("before", "after", "after_last_edit"))
        is_reported = trace and not trace.turns and (trace.reports_skills or trace.skills_used)
        if trace and is_reported and not any(order):
            used = [(START, name) for name in trace.skills_used]  # As a command agent reports them.
        else:
            used = self._timeline.skills
        for time, name in used:
            # A plugin's skill is reported as `plugin:skill`.
            names = name, skill_stem(name)
            if any(fnmatchcase(each, wanted) for each in names for wanted in match.name):
                yield Occurrence(f"used the skill {name}", time=time)
            else:
                yield Occurrence(f"used another skill, {name}", False, time)

    def _in_order(self, found: list[Occurrence], match: Ordered) -> list[Occurrence]:
        if match.before and (first := self._first(match.before)):
            why = f"but only after it {first.evidence}"
            found = [each if each.time < first.time else _missed(each, why) for each in found]
        if match.after:
            first = self._first(match.after)
            why = f"but before it {first.evidence}" if first else "but not after what it names"
            found = [e if first and e.time > first.time else _missed(e, why) for e in found]
        if match.after_last_edit and (edits := self._edits(match.after_last_edit)):
            why = f"and then {edits[-1].evidence}"
            found = [each if each.time >= edits[-1].time else _missed(each, why) for each in found]
        return found

    def _first(self, moment: Moment) -> Occurrence | None:
        found = self._edits(moment.edited) if moment.edited else []
        for key in ("ran", "tools", "skills"):
            found += [each for value in getattr(moment, key) for each in self.find(key, value)]
        first = min((e for e in found if e.counts is not False), key=_time, default=None)
        if first and first.counts is None:
            raise NotRecorded(first.evidence)
        return first

    def _edits(self, files: Sequence[str]) -> list[Occurrence]:
        edits = self._timeline.edits
        fitting = set(files_among({path for _, path in edits}, files, ()))
        return [Occurrence(f"edited {path}", time=time) for time, path in edits if path in fitting]

    @property
    def _timeline(self) -> Timeline:
        if self.conduct.timeline is None:
            raise NotRecorded("The agent left no trace of its calls.")
        return self.conduct.timeline


def _time(occurrence: Occurrence) -> Time:
    return occurrence.time


def _search(match: TextMatch) -> Search:
    return Search(match.regex or "|".join(map(re.escape, match.text)))


def _matches(search: Search, text: str, label: str = "") -> Iterator[Occurrence]:
    """The first one's whole line is quoted, since a match could end in the middle of a secret."""
    if starts := search.starts(text):
        end = text.find("\n", starts[0])
        line = text[text.rfind("\n", 0, starts[0]) + 1 : end if end >= 0 else None]
        yield from [Occurrence(label + line.strip())] * len(starts)


def _with_outcome(found: Occurrence, succeeded: bool | None, wanted: bool | None) -> Occurrence:
    if wanted is None or succeeded == wanted:
        return found
    if succeeded is None:
        return replace(found, evidence=f"{found.evidence}, whose status is hidden", counts=None)
    return _missed(found, "which succeeded" if succeeded else "which failed")


def _missed(found: Occurrence, why: str) -> Occurrence:
    if found.counts is False:
        return found
    evidence = found.evidence.removesuffix(", whose status is hidden")
    return replace(found, evidence=f"{evidence}, {why}", counts=False)
