"""`fairtrial doctor`: whether a run could work here."""

import os
import signal
from pathlib import Path

import click

from fairtrial.cli.console import say
from fairtrial.cli.options import config_options, list_option
from fairtrial.cli.reporter import ConsoleReporter
from fairtrial.config.load import Request
from fairtrial.engine.doctor import diagnose
from fairtrial.records.run import Selection
from fairtrial.records.symptom import conclusion, exit_status


@click.command()
@config_options
@list_option("--variant", "variants", help="Only these variants.")
@click.option("--yes", is_flag=True, help="Make the paid calls without asking.")
def command(config: Path | None, directory: Path, variants: list[str], yes: bool) -> None:
    """Check the engine, disk, architecture, registries and credentials.

    With consent, it also makes one short call with each agent and the judge. The output has no
    secret, so that it can go into a bug report.
    """

    def refusal(warning: str) -> str | None:
        return None if yes or ConsoleReporter().confirm(warning) else "Pass `--yes` to try them."

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that containers are removed.
    request = Request(directory, config, selection=Selection(variants=variants))
    symptoms = []
    for symptom in diagnose(request, os.environ, refusal):
        say(symptom.line("cli"))
        symptoms.append(symptom)
    say(f"\n{conclusion(symptoms)}")
    raise SystemExit(exit_status(symptoms))
