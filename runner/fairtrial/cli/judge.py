"""fairtrial judge"""

import os
import sys
from pathlib import Path
from typing import Any

import click

from fairtrial.advice.agreement import agreement
from fairtrial.cli.console import say
from fairtrial.cli.options import FOLDER, config_options
from fairtrial.cli.reporter import ConsoleReporter
from fairtrial.cli.run import show
from fairtrial.cli.run_options import COUNT
from fairtrial.engine.rejudging import JudgeRequest, rejudge
from fairtrial.trials.sandboxes import MOST_JOBS


@click.command("judge")
@click.argument("out", type=FOLDER, metavar="DIR")
@config_options
@click.option("--agent", help="claude, codex, anthropic, openai or command.")
@click.option("--model", "--judge-model", "model", help="The judge's model.")
@click.option("--rubric", metavar="NAME|FILE", help="Replaces every task's rubric.")
@click.option("--repeats", type=COUNT, metavar="N", help="Judgements of each trial.")
@click.option("--command", metavar="TEXT", help="What a `command` judge runs.")
@click.option("--base-url", metavar="URL", help="Another provider or gateway.")
@click.option("--jobs", type=COUNT, default=MOST_JOBS, metavar="N", help="Trials at once.")
@click.option("--yes", "-y", is_flag=True, help="Spend without asking.")
def command(
    out: Path, config: Path | None, directory: Path, jobs: int, yes: bool, **flags: Any
) -> None:
    """Judge saved trials again. No agent runs, and earlier judgements are kept.

    The judge is the config's, with these options laid over it.
    """
    asked = JudgeRequest(out, directory, config, flags, jobs, yes)
    with ConsoleReporter() as reporter:
        judged = rejudge(asked, os.environ, reporter, reporter.cancel)
    for sentence in agreement(judged.run):
        say(sentence)
    show(judged.run, out)
    if judged.error:
        raise judged.error
    sys.exit(judged.run.exit_status)
