"""`fairtrial skill`: installs the skill that writes a benchmark."""

import os
from pathlib import Path

import click

from fairtrial.cli.console import say
from fairtrial.cli.options import PATH
from fairtrial.onboarding.own_skill import install, personal_folders


@click.command()
@click.option("--to", type=PATH, metavar="DIR", help="A folder of skills, such as .claude/skills.")
@click.option("--force", is_flag=True, help="Replace a copy that differs.")
def command(to: Path | None, force: bool) -> None:
    """Install a skill with which your agent writes rules, tasks, triggers and evals for you.

    By default it goes in your home folder, where it is no part of the set-up under test.
    """
    for folder in install([to] if to else personal_folders(os.environ), force=force):
        say(f"Installed {folder}.")
    say('\nNow ask your agent: "Use the fairtrial skill to test our instructions and skills."')
