"""Finds broken, vacuous and flaky tasks, with no model."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from fairtrial.config.load import Request, load
from fairtrial.config.parts.sections import Removable
from fairtrial.config.rules import RuleError
from fairtrial.config.suite import Suite
from fairtrial.engine.blind_spots import blind_spots
from fairtrial.engine.pool import as_they_end
from fairtrial.engine.reporter import Reporter, stage
from fairtrial.engine.validity import Finding
from fairtrial.engine.workbench import workbench
from fairtrial.errors import FairtrialError, ServiceError
from fairtrial.guards.text import counted

REPEATS = 3


@dataclass(frozen=True)
class CheckRequest:
    request: Request
    """With a `base`, only the tasks that were added or edited since then are checked."""
    repeats: int = REPEATS
    jobs: int | None = None
    out: Path | None = None
    """Where to keep the trials' folders."""


@dataclass(frozen=True)
class Checked:
    findings: list[Finding]
    ignored_edits: list[str]
    """The changes to tasks and rules that take effect only once they are merged."""
    untested: Sequence[Removable] = ()
    """The instruction sections and skills that nothing tests, when the whole suite is checked."""

    @property
    def faulty(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.faulty]


def check(
    asked: CheckRequest, environ: Mapping[str, str], reporter: Reporter, cancel: threading.Event
) -> Checked:
    """Build each task, then run its solution and do nothing, several times each."""
    suite = _suite(asked.request, environ)
    untested = _untested(asked.request, environ)
    for notice in suite.notices:
        reporter.notice(f"Note: {notice}")
    for task in suite.tasks:
        if task.quarantined:
            reporter.notice(
                f"Note: {task.name} is quarantined, and is checked only if it is named."
            )
    findings = [Finding(name, "broken", str(error)) for name, error in suite.broken.items()]
    if tasks := [task for task in suite.tasks if not task.quarantined]:
        times = counted(asked.repeats, "time")
        reporter.notice(f"Checking {counted(len(tasks), 'task')}, {times} each.")
        with (
            stage(reporter, "Tasks", len(tasks)),
            workbench(suite, environ, asked.jobs, asked.out) as bench,
        ):
            futures = [bench.examine(task, asked.repeats) for task in tasks]
            for finding in as_they_end(futures, cancel):
                reporter.task_checked(finding, len(tasks))
            if not all(future.done() for future in futures):
                raise ServiceError("Checking was interrupted.", "Start it again.")
        findings += [future.result() for future in futures]
    return Checked(findings, list(suite.ignored_edits), untested)


def _untested(request: Request, environ: Mapping[str, str]) -> list[Removable]:
    """Raises RuleError. Any other fault of the variants does not keep tasks from being checked."""
    try:
        suite = load(replace(request, all_variants=True, need_secrets=False), environ)
    except RuleError:
        raise
    except FairtrialError:
        return []
    return [] if request.base or request.selection.tasks else blind_spots(suite)


def _suite(request: Request, environ: Mapping[str, str]) -> Suite:
    suite = load(replace(request, tasks_from_head=True), environ)
    if not request.base:
        return suite
    return replace(
        suite,
        tasks=[task for task in suite.tasks if task.name in suite.edited_tasks],
        broken={name: error for name, error in suite.broken.items() if name in suite.edited_tasks},
    )
