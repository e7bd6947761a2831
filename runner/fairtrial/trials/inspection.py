"""Looks at the finished workspace for the rules' `content` and `shell` conditions."""

from collections.abc import Container, Iterable

from fairtrial.config.rule_schema import RuleEntry, values_of
from fairtrial.config.suite import Step, Task
from fairtrial.errors import ServiceError
from fairtrial.guards import limits
from fairtrial.guards.capture import Capture
from fairtrial.guards.paths import is_contained, matcher
from fairtrial.guards.searching import TooSlow
from fairtrial.guards.text import end_of
from fairtrial.records.rules import Claim
from fairtrial.rules.claims import fact
from fairtrial.rules.occurrences import files_among
from fairtrial.sandbox.base import Command
from fairtrial.trials.snapshot import Changes, Snapshot
from fairtrial.trials.task_box import TaskBox
from fairtrial.trials.try_result import TryResult
from fairtrial.trials.workspaces import lay

SHELL_SECONDS = 120
CONTENT_BYTES = 16 * limits.MB
"""For the files of one `content`."""


def shell_seconds(task: Task) -> float:
    """Return the longest that a task's `shell` conditions can take."""
    sections = [task.expect, *(rule.definition for rule in task.rules)]
    return SHELL_SECONDS * sum(len(values_of(section, "shell")) for section in sections)


def inspect_workspace(opened: TaskBox, step: Step, changes: Changes, result: TryResult) -> None:
    """Add to `result`, after the check. A pull request's own rules come last, and fail nothing."""
    task = opened.task
    if not (task.expect or task.rules):
        return
    started_with: Container[str] | None = opened.start.signatures
    if started_with is None:
        started_with = opened.start.originals(changes.paths)
    result.created = [path for path in changes.paths if path not in started_with]
    result.deleted = changes.deleted
    rules = sorted(task.rules, key=lambda rule: rule.new)
    entries = [rule.definition for rule in rules if rule.definition]
    for section in (task.expect, *entries):
        for match in values_of(section, "content"):
            _read(opened.start, changes, match.files, match.without, result.contents)
    for command in values_of(task.expect, "shell"):
        result.expect_shell[command] = _run(opened, step, command)
    result.rule_shell = _run_all(opened, step, changes, entries)


def _read(
    start: Snapshot,
    changes: Changes,
    files: list[str],
    without: list[str],
    contents: dict[str, str | None],
) -> None:
    """Add the files as the agent left them. What cannot be read is None."""
    named = [path.removeprefix("./").lstrip("/") for path in files if "*" not in path]
    known = {*(start.signatures or filter(is_contained, named)), *changes.paths} - {
        *changes.deleted
    }
    try:
        paths = files_among(sorted(known), files, without)
    except TooSlow:
        # Answering meets the same limit, and says so.
        contents |= {path: None for path in known if path not in contents}
        return
    wanted = [path for path in paths if contents.get(path) is None]
    untouched = start.originals({*wanted} - {*changes.paths})
    room = CONTENT_BYTES
    for path in wanted:
        file = changes.file(path) or untouched.get(path)
        if file and len(file.data) <= room:
            contents[path], room = file.text, room - len(file.data)
        elif file or path in changes.too_large:
            contents[path] = None


def _run_all(
    opened: TaskBox, step: Step, changes: Changes, entries: Iterable[RuleEntry]
) -> dict[str, Claim]:
    commands = dict.fromkeys(each for entry in entries for each in values_of(entry, "shell"))
    outcomes: dict[str, Claim] = {}
    try:
        if commands and step.check:
            _redo_protected_edits(opened, step, changes)
        for command in commands:
            outcomes[command] = _run(opened, step, command)
    except (ServiceError, OSError) as error:
        lost = fact(None, f"Its command could not run: {error}")
        return {command: outcomes.get(command, lost) for command in commands}
    return outcomes


def _redo_protected_edits(opened: TaskBox, step: Step, changes: Changes) -> None:
    """The check ran without the agent's edits to tests, and a rule may be about just those."""
    hidden = dict(step.check.files or ()) if step.check else {}
    edited = [p for p in filter(matcher(opened.task.protect), changes.paths) if p not in hidden]
    files = {path: file for path in edited if (file := changes.file(path))}
    lay(opened.box, files, remove=edited, user=step.user)


def _run(opened: TaskBox, step: Step, command: str) -> Claim:
    output, user = Capture(8192), step.check.user if step.check else step.user
    ended = opened.box.run(
        Command(
            ["sh", "-c", command],
            SHELL_SECONDS,
            env={"HOME": opened.home(user)},
            user=user,
            stdout=output.write,
            stderr=output.write,
        )
    )
    if ended.timed_out or ended.out_of_memory:
        return fact(None, f"{command} was stopped at its limit of time or memory.")
    said = end_of(output.text(), 120)
    return fact(ended.status == 0, f"{command} exited {ended.status}{said and f': {said}'}")
