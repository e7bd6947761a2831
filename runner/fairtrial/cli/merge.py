"""fairtrial merge"""

import os
import sys
from pathlib import Path

import click

from fairtrial.cli.options import FOLDER, PATH, config_options
from fairtrial.cli.pipeline import Options, execute, prepare
from fairtrial.cli.run import show
from fairtrial.cli.run_options import COUNT, LOCAL_LEDGER
from fairtrial.engine import outfolder
from fairtrial.engine.joining import join
from fairtrial.engine.saved import request_for
from fairtrial.errors import ConfigError
from fairtrial.history.history import History
from fairtrial.history.store import FolderStore
from fairtrial.verdict.scheduler import conclude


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
    if any(folder.resolve() == out.resolve() for folder in folders):
        raise ConfigError(f"{out} is one of the folders to merge.", "Name a new folder with --out.")
    joined, store = join(folders), FolderStore(history) if history else None
    run = joined.run
    if joined.sharded and run.kind == "comparison":
        options = Options(
            request_for(run, directory, config),
            out,
            jobs=jobs,
            tag=run.tag,
            yes=yes,
            history=store,
            ledger=LOCAL_LEDGER,
            merge=folders,
        )
        run = execute(prepare(options, os.environ))
    else:
        run.adopt(conclude(run))
        with outfolder.claimed(out):
            joined.copy_into(out)
            if store and run.kind == "sweep" and not run.missing_shards:
                trend = History(store, run.suite)
                trend.add(run)
                run.notices += trend.notices
            outfolder.write_all(out, run)
    show(run, out)
    sys.exit(run.exit_status)
