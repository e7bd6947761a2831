"""fairtrial ablate"""

import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import click

from fairtrial.cli.console import say
from fairtrial.cli.options import PATH, config_options, list_option, shard
from fairtrial.cli.plan_text import plan_text
from fairtrial.cli.reporter import ConsoleReporter
from fairtrial.cli.run import show
from fairtrial.cli.run_options import COUNT
from fairtrial.engine import outfolder
from fairtrial.engine.choices import Choices, as_ablation, options_for
from fairtrial.engine.execution import execute
from fairtrial.engine.preparation import prepare
from fairtrial.engine.preview import preview
from fairtrial.records.searches import AblationChoice


@click.command("ablate")
@click.argument("parts", nargs=-1, metavar="[PART]...")
@config_options
@click.option("--head", metavar="REF", help="Use this commit in place of the working tree.")
@click.option("--out", type=PATH, metavar="DIR", help=f"Default: {outfolder.DEFAULT}.")
@list_option("--variant", "--variants", "variants", help="Only these variants.")
@list_option("--tasks", help="Only these tasks.")
@click.option(
    "--bound",
    type=click.FloatRange(0.1, 0.5),
    default=AblationChoice().bound,
    help="The largest effect that may pass for none. Default: 0.3.",
)
@click.option("--plan", is_flag=True, help="Show what it would cost, and spend nothing.")
@click.option("--jobs", type=COUNT, metavar="N", help="Trials at once. Default: up to 4.")
@click.option("--shard", callback=shard, metavar="I/N", help="Screen one part; `merge` goes on.")
@click.option("--resume", is_flag=True, help="Finish the run in --out, repeating no trial.")
@click.option("--history", type=PATH, metavar="DIR", help="Keep and use earlier results.")
@click.option("--no-judge", is_flag=True, help="Judge nothing.")
@click.option("--yes", "-y", is_flag=True, help="Spend without asking.")
def command(
    parts: tuple[str, ...],
    directory: Path,
    out: Path | None,
    bound: float,
    plan: bool,
    **given: Any,
) -> None:
    """Find out which sections of the instructions, skills and hooks matter.

    A PART is a heading, a skill, a hook's event, a file or FILE:LINE. Default: all.
    """
    options = options_for(directory, None, out, cast(Choices, given), "cli")
    options = as_ablation(options, AblationChoice(parts=list(parts), bound=bound))
    prepared = prepare(replace(options, plan_only=plan), os.environ)
    if plan:
        say(plan_text(preview(prepared)))
        return
    with ConsoleReporter() as reporter:
        run = execute(prepared, reporter, reporter.cancel)
    show(run, options.out)
    sys.exit(run.exit_status)
