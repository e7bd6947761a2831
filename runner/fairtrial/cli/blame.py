"""fairtrial blame"""

import os
import sys
from pathlib import Path

import click

from fairtrial.cli.options import FOLDER, PATH, config_options
from fairtrial.cli.reporter import ConsoleReporter
from fairtrial.cli.run import show
from fairtrial.cli.run_options import COUNT
from fairtrial.config.load import Request
from fairtrial.engine.choices import LOCAL_LEDGER
from fairtrial.engine.continuing import prepare_blame
from fairtrial.engine.execution import execute
from fairtrial.engine.options import Options
from fairtrial.errors import ServiceError
from fairtrial.history.store import FolderStore


@click.command("blame")
@click.argument("out", type=FOLDER, metavar="DIR")
@config_options
@click.option("--trials", type=COUNT, metavar="N", help="The most to add. Default: the budget's.")
@click.option("--history", type=PATH, metavar="DIR", help="Keep and use earlier results.")
@click.option("--yes", "-y", is_flag=True, help="Spend without asking.")
def command(
    out: Path,
    config: Path | None,
    directory: Path,
    trials: int | None,
    history: Path | None,
    yes: bool,
) -> None:
    """Find the part of the change that caused a saved run's regression.

    It goes on from the trials in DIR, with a fresh budget, and leaves the verdict as it is.
    """
    store = FolderStore(history) if history else None
    options = Options(Request(directory, config), out, yes=yes, history=store, ledger=LOCAL_LEDGER)
    prepared = prepare_blame(options, os.environ, trials)
    with ConsoleReporter() as reporter:
        run = execute(prepared, reporter, reporter.cancel)
    show(run, out)
    sys.exit(ServiceError.exit_status if reporter.cancel.is_set() else 0)
