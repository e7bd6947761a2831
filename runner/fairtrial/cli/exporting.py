"""fairtrial export"""

import os
from pathlib import Path

import click

from fairtrial.cli.console import say
from fairtrial.cli.options import FOLDER, PATH, list_option
from fairtrial.errors import ConfigError
from fairtrial.formats.nasde.export import export_trials
from fairtrial.formats.tables import as_csv, as_junit
from fairtrial.guards.text import counted
from fairtrial.records.folder import load_run, write_atomically

FORMATS = ("nasde", "csv", "junit")


@click.command("export")
@click.argument("folder", type=FOLDER, metavar="DIR")
@click.option("--out", type=PATH, metavar="DIR", help="The folder to write.")
@list_option("--format", "formats", help=f"Any of {', '.join(FORMATS)}. Default: all.")
@click.option("--with-opik", "--opik", is_flag=True, help="Send the run to Opik.")
def command(folder: Path, out: Path | None, formats: list[str], with_opik: bool) -> None:
    """Write the run in DIR in NASDE's flat layout, as CSV and as JUnit XML, or send it to Opik."""
    formats = [name.lower() for name in formats]
    if unknown := [name for name in formats if name not in FORMATS]:
        raise ConfigError(f"{unknown[0]} is no format.", f"Choose from: {', '.join(FORMATS)}.")
    if not out and (formats or not with_opik):
        raise ConfigError("There is nowhere to export to.", "Give --out DIR, or only --with-opik.")
    if out and out.exists() and not out.is_dir():
        raise ConfigError(f"{out} is a file.", "Name a folder with --out.")
    run = load_run(folder)
    trials = counted(len(run.trials), "trial")
    if out:
        formats = formats or list(FORMATS)
        if "nasde" in formats:
            export_trials(run, folder, out)
        if "csv" in formats:
            write_atomically(out / "results.csv", as_csv(run))
        if "junit" in formats:
            write_atomically(out / "junit.xml", as_junit(run))
        say(f"Exported {trials} to {out}: {', '.join(formats)}.")
    if with_opik:
        from fairtrial.formats.opik.client import send

        warnings = send(folder, run, os.environ)
        for warning in warnings:
            say(f"Warning: {warning}", err=True)
        if not warnings:
            say(f"Sent {trials} to Opik, and read each one back.")
