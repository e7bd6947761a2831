"""fairtrial plan"""

import os
from dataclasses import replace
from typing import Any

import click

from fairtrial.cli.console import say
from fairtrial.cli.plan_text import plan_text
from fairtrial.cli.run_options import options_from, run_options
from fairtrial.engine.preparation import prepare
from fairtrial.engine.preview import preview


@click.command("plan")
@run_options
def command(**given: Any) -> None:
    """Show what `run` would do and cost with the same options, and spend nothing."""
    options = replace(options_from(given), plan_only=True)
    say(plan_text(preview(prepare(options, os.environ))))
