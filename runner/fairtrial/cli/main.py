"""The entry point: finds the command, and turns errors into a message and an exit status."""

import errno
import gc
import importlib
import os
import sys
import traceback

import click

from fairtrial import __version__
from fairtrial.errors import FairtrialError, ServiceError
from fairtrial.guards.redaction import SECRETS
from fairtrial.guards.text import for_log

_ALLOCATIONS_BETWEEN_COLLECTIONS = 200_000
"""At Python's default, the garbage collector takes a tenth of a start, and finds nothing."""

# Each command is the `command` of its own module, imported only when it is used.
COMMANDS = {
    "run": ("run", "Compare a base commit with the working tree, or measure the working tree."),
    "plan": ("plan", "Show what `run` would do and cost, and spend nothing."),
    "context": ("context", "Show what the model receives, with no task, credential or money."),
    "blame": ("blame", "Find the part of the change that caused a saved run's regression."),
    "ablate": ("ablate", "Find out which instructions, skills and hooks matter."),
    "check": ("check", "Find broken, vacuous and flaky tasks, with no model."),
    "judge": ("judge", "Judge saved trials again, with another rubric or model."),
    "rules": ("rules", "Try the config's rules on saved trials, for free."),
    "report": ("report", "Write a saved run's reports again."),
    "replay": ("replay", "Check a saved trial's patch again, or open a shell on it."),
    "merge": ("merge", "Join shards or runs into one report."),
    "trend": ("trend", "Show results over earlier runs."),
    "list": ("listing", "Show agents, tasks, variants and presets."),
    "import": ("importing", "Read results of Harbor, NASDE and other tools."),
    "export": ("exporting", "Write a saved run for NASDE, as CSV or JUnit XML, or to Opik."),
    "init": ("init", "Write a first fairtrial.yml and workflow."),
    "mine": ("mine", "Propose tasks from the repository's history."),
    "doctor": ("doctor", "Check the machine and the credentials, before anything is spent."),
    "skill": ("skill", "Install a skill with which your agent writes the benchmark."),
    "demo": ("demo", "Catch a regression in an example repository, with no credentials."),
    "github": ("github", "Handle a GitHub Actions event. The Action calls this."),
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(
            f"fairtrial.cli.{COMMANDS[cmd_name][0]}"
        ).command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="%(prog)s %(version)s")
def fairtrial() -> None:
    """Find out whether a change made your coding agents better or worse."""


def main() -> None:
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    try:
        fairtrial(prog_name="fairtrial")
    except FairtrialError as error:
        _fail(f"Error: {error.cause}\n{error.fix}".strip(), error.exit_status)
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            _fail(f"Error: The disk is full: {error}.\nFree some space.", ServiceError.exit_status)
        detail = traceback.format_exc() if os.environ.get("FAIRTRIAL_DEBUG") else repr(error)
        _fail(
            f"Internal error: {detail}\n"
            "This is a bug in fairtrial. Set FAIRTRIAL_DEBUG=1 for a traceback, and report it.",
            FairtrialError.exit_status,
        )
    finally:
        gc.freeze()  # So that leaving does not walk every module's objects.


def _fail(message: str, status: int) -> None:
    click.echo(for_log(SECRETS.text(message)), err=True)
    sys.exit(status)
