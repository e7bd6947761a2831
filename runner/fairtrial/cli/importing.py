"""fairtrial import"""

import os
from pathlib import Path

import click

from fairtrial.cli.console import say
from fairtrial.cli.options import PATH
from fairtrial.engine import outfolder
from fairtrial.engine.importing import import_trials
from fairtrial.formats.choices import Choices, from_pricing_file, from_project
from fairtrial.formats.sources import find_trials
from fairtrial.guards.text import counted
from fairtrial.history.history import History
from fairtrial.history.store import FolderStore
from fairtrial.report.terminal import summary

EXISTING = click.Path(path_type=Path, exists=True)


@click.command("import")
@click.argument("sources", nargs=-1, required=True, type=EXISTING, metavar="DIR...")
@click.option("--out", type=PATH, required=True, metavar="DIR", help="The folder to write.")
@click.option(
    "--config",
    "-C",
    type=EXISTING,
    metavar="PATH",
    help="A fairtrial.yml or a NASDE project, for prices and the tasks' prompts and criteria.",
)
@click.option("--prices", type=EXISTING, metavar="FILE", help="A pricing.toml, as NASDE's.")
@click.option("--reprice", is_flag=True, help="Price every trial's tokens at today's rates.")
@click.option("--variant", metavar="NAME", help="Give the trials this variant's name.")
@click.option("--tag", metavar="TEXT", help="A label for the run.")
@click.option("--history", type=PATH, metavar="DIR", help="Add each job or run to this history.")
def command(
    sources: tuple[Path, ...],
    out: Path,
    config: Path | None,
    prices: Path | None,
    reprice: bool,
    variant: str | None,
    tag: str | None,
    history: Path | None,
) -> None:
    """Read other tools' results into a folder that can be judged, charted and merged.

    DIR is a Harbor or NASDE job, a folder of jobs, a NASDE export, agent-benchmark's
    results.jsonl, or a folder of answers.
    """
    notices: list[str] = []
    choices = Choices(reprice=reprice, variant=variant, tag=tag)
    if config:
        choices = from_project(choices, config, os.environ)
    if prices:
        choices = from_pricing_file(choices, prices, notices)
    found = find_trials(sources, notices)
    with outfolder.claimed(out):
        run, past = import_trials(found, out, choices, notices)
        if history:
            kept = History(FolderStore(history), run.suite)
            for each in past:
                kept.add(each)
            notices += kept.notices
        outfolder.write_all(out, run)
    for notice in notices:
        say(f"Warning: {notice}", err=True)
    say(f"Imported {counted(len(run.trials), 'trial')}: {out / 'report.html'}\n\n{summary(run)}")
