"""fairtrial run"""

import os
import sys
from pathlib import Path
from typing import Any

import click

from fairtrial.cli.console import say
from fairtrial.cli.reporter import ConsoleReporter
from fairtrial.cli.run_options import options_from, run_options
from fairtrial.engine.consent import no_credentials
from fairtrial.engine.execution import execute
from fairtrial.engine.preparation import prepare
from fairtrial.records.folder import REPORT
from fairtrial.records.run import Run
from fairtrial.report.terminal import summary


@click.command("run")
@run_options
def command(**given: Any) -> None:
    """Compare a base commit with the working tree, or, without --base, measure the working tree."""
    options = options_from(given)
    prepared = prepare(options, os.environ)
    with ConsoleReporter(to_stderr=options.quiet_stdout) as reporter:
        run = execute(prepared, reporter, reporter.cancel)
    if given["with_opik"]:
        from fairtrial.formats.opik.client import send

        for warning in send(options.out, run, os.environ):
            say(f"Warning: {warning}", err=True)
    show(run, options.out, given["format"])
    if run.verdict == "incomplete" and prepared.plan.is_comparison and prepared.plan.unready:
        raise no_credentials(prepared)
    sys.exit(run.exit_status)


def show(run: Run, out: Path, form: str = "table") -> None:
    if form == "table":
        say(f"\nResults: {out / 'report.html'}\n\n{summary(run)}")
    else:
        click.echo((out / (REPORT if form == "json" else "report.md")).read_text(), nl=False)
