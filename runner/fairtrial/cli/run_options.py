"""The options of `run` and `plan`."""

from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import click

from fairtrial.cli.options import FOLDER, PATH, Command, config_options, list_option, shard, stacked
from fairtrial.engine import outfolder
from fairtrial.engine.choices import Choices, options_for
from fairtrial.engine.options import Options
from fairtrial.errors import ConfigError
from fairtrial.records.trial import safe_name

COUNT = click.IntRange(min=1)


def run_options(command: Command) -> Command:
    option = click.option
    return stacked(
        config_options,
        option("--base", metavar="REF", help="Compare with this commit. Without it, a sweep."),
        option("--head", metavar="REF", help="Use this commit in place of the working tree."),
        option("--out", type=PATH, metavar="DIR", help=f"Default: {outfolder.DEFAULT}."),
        list_option("--variant", "--variants", "variants", help="Only these variants."),
        option("--all-variants", is_flag=True, help="Every variant of a NASDE project."),
        list_option("--tasks", help="Only these tasks."),
        list_option("--models", "--model", "models", help="Run each variant with each model."),
        list_option("--efforts", "--effort", "efforts", help="And with each reasoning effort."),
        option("--attempts", type=COUNT, metavar="N", help="Per task, variant and arm."),
        option("--timeout", metavar="TIME", help="For the agent, such as 600 or 10m."),
        option("--jobs", type=COUNT, metavar="N", help="Trials at once. Default: up to 4."),
        option("--shard", callback=shard, metavar="I/N", help="Run one part; `merge` joins them."),
        option("--resume", is_flag=True, help="Finish the run in --out, repeating no trial."),
        option("--history", type=PATH, metavar="DIR", help="Keep and use earlier results."),
        option("--tag", metavar="TEXT", help="A label for this run in the history."),
        option("--compare-n", type=COUNT, default=5, metavar="N", help="Runs in the trend."),
        option("--baseline", type=FOLDER, metavar="DIR", help="A saved run to hold a sweep to."),
        option("--reference", metavar="VARIANT", help="Measure a sweep's variants against it."),
        option("--skill-gain", is_flag=True, help="Run evals with and without their skill."),
        option("--prompt", metavar="TEXT", help="A one-off task, with no config file."),
        option("--prompt-file", type=PATH, metavar="FILE", help="The same, from a file."),
        option("--judge-model", metavar="MODEL", help="Judge with this model."),
        option("--no-judge", "--without-eval", "no_judge", is_flag=True, help="Judge nothing."),
        option("--job-suffix", metavar="TEXT", help="Added to the default output folder's name."),
        option("--with-opik", is_flag=True, help="Send the trials to Opik."),
        option("--yes", "-y", is_flag=True, help="Spend without asking."),
        option(
            "--format",
            type=click.Choice(["table", "json", "markdown"], case_sensitive=False),
            default="table",
            help="What to print at the end.",
        ),
    )(command)


def options_from(given: dict[str, Any]) -> Options:
    """Turn the parsed flags into the engine's options."""
    choices = {name: given[name] for name in Choices.__annotations__}
    choices["prompt"] = _prompt(given["prompt"], given["prompt_file"])
    choices["tag"] = given["tag"] or given["job_suffix"]
    suffix = f"__{safe_name(given['job_suffix'])}" if given["job_suffix"] else ""
    out = given["out"] or given["directory"] / f"{outfolder.DEFAULT}{suffix}"
    options = options_for(given["directory"], given["base"], out, cast(Choices, choices), "cli")
    return replace(options, quiet_stdout=given["format"] != "table")


def _prompt(text: str | None, file: Path | None) -> str | None:
    if text is not None and file:
        raise ConfigError("Both --prompt and --prompt-file were given.", "Give only one.")
    if file:
        try:
            text = file.read_text(encoding="utf-8-sig")
        except (OSError, UnicodeError) as error:
            raise ConfigError(f"Cannot read {file}: {error}.", "Name a UTF-8 text file.") from error
    return text
