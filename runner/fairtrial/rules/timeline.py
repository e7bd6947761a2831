"""An agent's tool calls, commands, edits and skills, in the order that they happened."""

import json
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from fairtrial.agents.skill_reads import skills_of
from fairtrial.records.trace import ToolCall, Trace
from fairtrial.rules.commands import outcome
from fairtrial.shell.parsing import Command, is_well_formed
from fairtrial.shell.wrappers import commands_in, forms, program_of

Time = tuple[int, int]
"""A call's number, and the number of a command within it."""
START: Time = (-1, 0)

_EDITS_ITS_ARGUMENTS = {"tee", "mv", "rm", "touch", "truncate", "patch"}
_IN_PLACE = re.compile(r"-[A-Za-z]*i.*|--(in-place|write|fix).*")
_WRITES = re.compile(r"write|\*\*\* (Add|Update|Delete) File|^\+\+\+ ", re.MULTILINE)
_STILL_RUNS = re.compile(r"Command .{0,80}\bbackground\b")
_PATH = re.compile(r"[\w./-]+")


@dataclass(frozen=True)
class Ran:
    time: Time
    command: Command
    call: ToolCall
    succeeded: bool | None


class Timeline:
    """`changed` holds the workspace's changed files, where they are known."""

    def __init__(self, trace: Trace, changed: Sequence[str] | None, marks_failures: bool) -> None:
        self._trace = trace
        self._changed = changed
        self._marks_failures = marks_failures
        self.calls = [((number, 0), call) for number, call in enumerate(trace.calls)]

    @cached_property
    def commands(self) -> list[Ran]:
        found = []
        for (number, _), call in self.calls:
            status = self.status(call)
            commands = commands_in(call.command, status) if call.command else []
            found += [
                Ran((number, index), command, call, outcome(command, call.output, commands))
                for index, command in enumerate(commands)
            ]
        return found

    @cached_property
    def garbled(self) -> list[tuple[Time, str]]:
        """The command lines that could be read only in part, as when a long one was cut."""
        lines = ((time, call.command) for time, call in self.calls if call.command)
        return [(time, line) for time, line in lines if not is_well_formed(line)]

    @cached_property
    def skills(self) -> list[tuple[Time, str]]:
        """A skill that no call shows was invoked by the prompt."""
        called = [(time, name) for time, call in self.calls for name in skills_of(call)]
        seen = {name for _, name in called}
        return [*((START, name) for name in self._trace.skills_used if name not in seen), *called]

    @cached_property
    def edits(self) -> list[tuple[Time, str]]:
        """Each edit of a file that ended up changed, by a tool or a command."""
        named = [
            (time, path)
            for time, call in self.calls
            if call.kind == "edit" and not call.failed
            for path in call.paths or _paths_in(tool_input(call).replace("\\n", " "))
        ]
        named += [(ran.time, path) for ran in self.commands for path in _written(ran.command)]
        edits = sorted((time, file) for time, path in named for file in self._files_at(path))
        for file, saved, restored in self._restorations():
            edits = [each for each in edits if each[1] != file or not saved < each[0] <= restored]
        return edits

    def _restorations(self) -> Iterator[tuple[str, Time, Time]]:
        """Yield files that were copied aside and put back, as to see a test fail without a fix."""
        copied: dict[tuple[str, ...], Time] = {}
        for ran in self.commands:
            program, *paths = [word for word in ran.command.words if word[:1] != "-"] or [""]
            if program in ("cp", "mv") and len(paths) == 2:
                copied[tuple(paths)] = ran.time
                if saved := copied.get(tuple(reversed(paths))):
                    yield from ((file, saved, ran.time) for file in self._files_at(paths[1]))

    @property
    def text(self) -> str:
        """Every message, call and result."""
        parts = []
        for turn in self._trace.turns:
            parts.append(turn.text)
            parts += [f"{call.name} {tool_input(call)}\n{call.output}" for call in turn.calls]
        return "\n".join(filter(None, parts))

    def status(self, call: ToolCall) -> bool | None:
        """Return whether a call succeeded. Of one left running or cut off, that is not known."""
        if call.failed:
            return False
        was_cut_off = not call.output and any(call is each for each in self._trace.turns[-1].calls)
        in_background = call.arguments.get("run_in_background") or _STILL_RUNS.match(call.output)
        return None if was_cut_off or in_background or not self._marks_failures else True

    def _files_at(self, path: str) -> list[str]:
        """Return the changed files that a path may mean. Its working directory is not known."""
        path = posixpath.normpath(path)
        if self._changed is None:
            return [] if path.startswith(("/tmp/", "/dev/")) else [path.lstrip("/")]
        if "*" in path:
            return [file for file in self._changed if fnmatchcase(f"/{file}", f"*/{path}")]
        return [
            file
            for file in self._by_name.get(posixpath.basename(path), ())
            if f"/{path}".endswith(f"/{file}") or file.endswith(f"/{path}")
        ]

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        files: dict[str, list[str]] = {}
        for path in self._changed or ():
            files.setdefault(posixpath.basename(path), []).append(path)
        return files


def tool_input(call: ToolCall) -> str:
    """Return a call's arguments as compact JSON."""
    return json.dumps(call.arguments, ensure_ascii=False, separators=(",", ":"))


def _written(command: Command) -> Iterator[str]:
    """Yield words that may be files which a command writes."""
    yield from command.writes
    *_, (program, *arguments) = [""], *forms(command.words)
    program = program_of(program)
    if program == "git" and arguments[:1] in (["mv"], ["rm"]):
        program = arguments[0]
    reads_only = program in ("grep", "rg", "diff", "git", "ls", "find")
    if program in _EDITS_ITS_ARGUMENTS or (
        not reads_only and any(map(_IN_PLACE.fullmatch, arguments))
    ):
        yield from arguments
    elif program == "cp":
        yield from arguments[-1:]
    if program in ("python", "node", "ruby", "perl", "apply_patch", "patch", "git"):
        script = command.stdin if program == "git" else "\n".join([*arguments, command.stdin])
        if _WRITES.search(script):
            yield from _paths_in(script)


def _paths_in(text: str) -> list[str]:
    return list(dict.fromkeys(word for word in _PATH.findall(text) if "." in word or "/" in word))
