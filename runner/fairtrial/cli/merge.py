"""fairtrial merge"""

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
from fairtrial.engine.merging import merge
from fairtrial.engine.options import Options
from fairtrial.history.store import FolderStore


@click.command("merge")
@click.argument("folders", nargs=-1, required=True, type=FOLDER, metavar="DIR...")
@click.option("--out", type=PATH, required=True, metavar="DIR", help="The folder to write.")
@config_options
@click.option("--jobs", type=COUNT, metavar="N", help="Confirming trials at once.")
@click.option("--history", type=PATH, metavar="DIR", help="Keep and use earlier results.")
@click.option("--yes", "-y", is_flag=True, help="Spend without asking.")
def command(
    folders: tuple[Path, ...],
    out: Path,
    config: Path | None,
    directory: Path,
    jobs: int | None,
    history: Path | None,
    yes: bool,
) -> None:
    """Join shards, sweeps or imported runs into one report.

    The shards of a comparison only screen, so merging them runs the trials that confirm. That
    needs the repository and the credentials.
    """
    options = Options(
        Request(directory, config),
        out,
        jobs=jobs,
        yes=yes,
        history=FolderStore(history) if history else None,
        ledger=LOCAL_LEDGER,
        merge=folders,
    )
    with ConsoleReporter() as reporter:
        run = merge(options, os.environ, reporter, reporter.cancel)
    show(run, out)
    sys.exit(run.exit_status)
