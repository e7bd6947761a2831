"""`fairtrial context`: what the model receives."""

import json
import os
import threading
from pathlib import Path

import click

from fairtrial.cli.console import say
from fairtrial.cli.options import config_options, list_option
from fairtrial.config.load import Request, load
from fairtrial.engine.context import describe
from fairtrial.errors import ServiceError
from fairtrial.onboarding.stand_in import completed
from fairtrial.records.run import Selection
from fairtrial.report.sections.context import account
from fairtrial.report.terminal import text


@click.command()
@config_options
@click.option("--base", metavar="REF", help="Show what differs from this commit.")
@list_option("--variants", help="Only these variants. With no config, these agents.")
@list_option("--models", help="Start each variant with each of these models.")
@list_option("--tasks", help="Use the workspace and the image of the first of these tasks.")
@click.option("--format", "form", type=click.Choice(["table", "json"]), default="table")
def command(
    config: Path | None,
    directory: Path,
    base: str | None,
    variants: list[str],
    models: list[str],
    tasks: list[str],
    form: str,
) -> None:
    """Start each agent's CLI against a stub, and show what it would send the model.

    It needs no config, task, credential or money.
    """
    selection = Selection(variants=variants, models=models, tasks=tasks, no_judge=True)
    request = Request(directory, config, base, selection=selection, need_secrets=False)
    suite = load(completed(request, os.environ), os.environ)
    say("Starting each CLI with no network. A first run downloads it beforehand.", err=True)
    described = describe(suite, os.environ, threading.Event())
    if form == "json":
        say(json.dumps([each.model_dump(mode="json") for each in described.contexts], indent=1))
    else:
        for each in described.contexts:
            say(f"\n{text(account(each, compared=described.compared), rows=None)}")
    for notice in described.notices:
        say(f"\nNote: {notice}", err=form == "json")
    arms = (arm for each in described.contexts for arm in (each.head, each.base) if arm)
    if problems := dict.fromkeys(arm.problem for arm in arms if arm.problem):
        raise ServiceError("No request was captured: only files were read.", "\n".join(problems))
