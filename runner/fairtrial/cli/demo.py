"""fairtrial demo"""

import os
import sys
import tempfile
from pathlib import Path

import click

from fairtrial.cli.console import say
from fairtrial.cli.options import PATH
from fairtrial.cli.reporter import ConsoleReporter
from fairtrial.config.load import Request
from fairtrial.engine.execution import execute
from fairtrial.engine.options import Options
from fairtrial.engine.preparation import prepare
from fairtrial.onboarding.demo import make_repository
from fairtrial.sandbox.docker import engine_is_running


@click.command("demo")
@click.option("--out", type=PATH, metavar="DIR", help="Default: beside the example repository.")
@click.option(
    "--sandbox", type=click.Choice(["docker", "local"]), help="Default: Docker, if it runs."
)
def command(out: Path | None, sandbox: str | None) -> None:
    """Catch a regression in an example repository, with a scripted agent and no credentials."""
    why = "" if sandbox else ", since no Docker engine answers"
    sandbox = sandbox or ("docker" if engine_is_running(os.environ) else "local")
    folder = Path(tempfile.mkdtemp(prefix="fairtrial-demo-"))
    repository, out = folder / "greet", out or folder / "results"
    make_repository(repository, sandbox)
    say(f"Example repository: {repository}")
    say("Its pull request rewords four lines of CLAUDE.md, and one of them loses a rule.")
    say("The agent is scripted: no model is called. The checks and the verdict are real.")
    say(
        "Trials run in Docker.\n"
        if sandbox == "docker"
        else f"Trials run in the local sandbox{why}.\n"
    )
    prepared = prepare(Options(Request(repository, base="main"), out), os.environ)
    with ConsoleReporter() as reporter:
        run = execute(prepared, reporter, reporter.cancel)
    say(f"\n{(out / 'report.md').read_text()}")
    say(f"The comment above is {out / 'report.md'}")
    if run.blame_search and run.blame_search.patch:
        say(f"The patch that undoes only the guilty line is {out / run.blame_search.patch}")
    say(f"The full report is {out / 'report.html'}")
    sys.exit(0 if run.verdict == "regressed" else run.exit_status or 1)
