"""`fairtrial check`: finds broken, vacuous and flaky tasks."""

import os
from collections.abc import Iterator
from pathlib import Path

import click

from fairtrial.cli.console import say
from fairtrial.cli.options import PATH, config_options, list_option
from fairtrial.cli.reporter import ConsoleReporter
from fairtrial.config.load import Request
from fairtrial.engine.checking import REPEATS, CheckRequest, check
from fairtrial.engine.validity import Finding, count_statuses
from fairtrial.errors import ConfigError
from fairtrial.guards.text import counted, last_lines, one_line
from fairtrial.records.run import Selection

_OUTPUT_LINES = 12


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
    with ConsoleReporter() as reporter:
        asked = CheckRequest(request, attempts, jobs, out)
        checked = check(asked, os.environ, reporter, reporter.cancel)
    for finding in checked.findings:
        if finding.faulty or finding.warnings:
            say("\n" + "\n".join(_details(finding)))
    if checked.untested:
        say("\nNothing tests these. Add a rule whose `source` quotes each, or a skill's evals:")
    for part in checked.untested:
        is_skill = part.kind == "skill"
        where = part.file if is_skill else f"{part.file}:{part.line}"
        say(f"  {one_line(where)}  {'the skill ' if is_skill else ''}{one_line(part.name)}")
    say("\n" + count_statuses(checked.findings))
    if faulty := [finding.task for finding in checked.faulty]:
        raise ConfigError(
            f"{counted(len(faulty), 'task')} cannot be trusted: {one_line(', '.join(faulty))}.",
            "Repair, quarantine or remove each. With --out, the checks' whole output is kept.",
        )


def _details(finding: Finding) -> Iterator[str]:
    yield str(finding)
    yield from (f"  Warning: {warning}" for warning in finding.warnings)
    if finding.faulty:
        yield from (f"  | {line}" for line in last_lines(finding.output, _OUTPUT_LINES, 2000))
