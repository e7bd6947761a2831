"""`fairtrial check`: finds broken, vacuous and flaky tasks."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import as_completed
from dataclasses import replace
from pathlib import Path

import click

from fairtrial.cli.console import progress, say
from fairtrial.cli.options import PATH, config_options, list_option
from fairtrial.config.load import Request, load
from fairtrial.config.suite import Suite
from fairtrial.engine.validity import Finding
from fairtrial.errors import ConfigError
from fairtrial.guards.redaction import SECRETS
from fairtrial.guards.text import counted, one_line
from fairtrial.onboarding.workbench import workbench
from fairtrial.records.run import Selection

REPEATS = 3
_OUTPUT_LINES = 12
_MOST_ROWS = 50


@click.command()
@config_options
@list_option("--tasks", help="Only these tasks.")
@click.option("--base", metavar="REF", help="Only tasks that were added or edited since REF.")
@click.option(
    "--attempts",
    "--repeats",
    type=click.IntRange(1),
    default=REPEATS,
    show_default=True,
    help="Runs of the solution, and of doing nothing.",
)
@click.option("--jobs", type=click.IntRange(1), help="Tasks at once.")
@click.option("--out", type=PATH, metavar="DIR", help="Keep the trials' folders here.")
def command(
    config: Path | None,
    directory: Path,
    tasks: list[str],
    base: str | None,
    attempts: int,
    jobs: int | None,
    out: Path | None,
) -> None:
    """Build each task, run its solution and do nothing, several times. No model is called."""
    selection = Selection(tasks=tasks)
    request = Request(directory, config, base, selection=selection, leave_out=[out] if out else [])
    findings = _findings(_suite(request, os.environ), os.environ, attempts, jobs, out)
    for finding in findings:
        if finding.faulty or finding.warnings:
            say("\n" + "\n".join(_details(finding)))
    say("\n" + _tally(findings))
    if faulty := [finding.task for finding in findings if finding.faulty]:
        raise ConfigError(
            f"{counted(len(faulty), 'task')} cannot be trusted: {one_line(', '.join(faulty))}.",
            "Repair, quarantine or remove each. With --out, the checks' whole output is kept.",
        )


def check_edited(request: Request, environ: Mapping[str, str], out: Path) -> tuple[str, bool]:
    """The comment for a pull request that changes only tasks, and whether they are sound."""
    from fairtrial.report.markdown import escape

    suite = _suite(request, environ)
    findings = sorted(_findings(suite, environ, REPEATS, None, out), key=lambda f: not f.faulty)
    faulty = sum(finding.faulty for finding in findings)
    headline = f"✅ No fault found in {counted(len(findings), 'edited task')}"
    if faulty:
        headline = f"❌ {faulty} of {counted(len(findings), 'edited task')} cannot be trusted"
    lines = [f"### {headline}", ""]
    lines += ["Only tasks changed, so `fairtrial check` tried them, and no agent ran.", ""]
    lines += ["| Task | Result | Why |", "|---|---|---|"] if findings else []
    for finding in findings[:_MOST_ROWS]:
        ending = finding.output.strip()[-200:] if finding.faulty else ""
        why = " ".join([finding.reason + ".", *finding.warnings, ending and f"Output: {ending}"])
        cells = [one_line(finding.task, 80), finding.status, one_line(SECRETS.text(why), 500)]
        lines.append(f"| {' | '.join(map(escape, cells))} |")
    lines += ["", _tally(findings), ""]
    lines += [f"- Takes effect once merged: {escape(e)}" for e in suite.ignored_edits[:_MOST_ROWS]]
    return "\n".join(lines) + "\n", not faulty


def _suite(request: Request, environ: Mapping[str, str]) -> Suite:
    suite = load(replace(request, tasks_from_head=True), environ)
    if not request.base:
        return suite
    return replace(
        suite,
        tasks=[task for task in suite.tasks if task.name in suite.edited_tasks],
        broken={name: error for name, error in suite.broken.items() if name in suite.edited_tasks},
    )


def _findings(
    suite: Suite, environ: Mapping[str, str], repeats: int, jobs: int | None, out: Path | None
) -> list[Finding]:
    for notice in suite.notices:
        say(f"Note: {notice}")
    for task in suite.tasks:
        if task.quarantined:
            say(f"Note: {task.name} is quarantined, and is checked only if --tasks names it.")
    findings = [Finding(name, "broken", str(error)) for name, error in suite.broken.items()]
    if tasks := [task for task in suite.tasks if not task.quarantined]:
        say(f"Checking {counted(len(tasks), 'task')}, {counted(repeats, 'time')} each.")
        with workbench(suite, environ, jobs, out) as bench, progress("Tasks", len(tasks)) as ended:
            futures = [bench.examine(task, repeats) for task in tasks]
            for future in as_completed(futures):
                ended(_line(future.result()), len(tasks))
        findings += [future.result() for future in futures]
    return findings


def _line(finding: Finding) -> str:
    return f"{finding.task}: {finding.status} ({finding.reason})"


def _details(finding: Finding) -> Iterator[str]:
    yield _line(finding)
    yield from (f"  Warning: {warning}" for warning in finding.warnings)
    if finding.faulty:
        yield from (f"  | {line}" for line in finding.output.strip().splitlines()[-_OUTPUT_LINES:])


def _tally(findings: Sequence[Finding]) -> str:
    counts = Counter(finding.status for finding in findings)
    parts = ", ".join(f"{count} {status}" for status, count in counts.most_common())
    return f"{counted(len(findings), 'task')}: {parts}." if findings else "No task to check."
