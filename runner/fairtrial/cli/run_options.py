"""The options of `run` and `plan`."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from fairtrial.cli.options import FOLDER, PATH, Command, config_options, list_option, shard, stacked
from fairtrial.cli.preparation import Options
from fairtrial.config.load import Request
from fairtrial.config.values import duration
from fairtrial.engine import outfolder
from fairtrial.errors import ConfigError
from fairtrial.history.store import FolderStore
from fairtrial.records.run import Selection
from fairtrial.records.trial import safe_name

COUNT = click.IntRange(min=1)
LOCAL_LEDGER = "local"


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
    if given["baseline"] and given["base"]:
        raise ConfigError(
            "--baseline is for sweeps, and --base makes a comparison.", "Give only one."
        )
    selection = Selection(
        variants=given["variants"],
        tasks=given["tasks"],
        models=given["models"],
        efforts=given["efforts"],
        attempts=given["attempts"],
        timeout=_seconds(given["timeout"]),
        judge_model=given["judge_model"],
        no_judge=given["no_judge"],
    )
    request = Request(
        directory=given["directory"],
        config=given["config"],
        base=given["base"],
        head=given["head"],
        selection=selection,
        prompt=_prompt(given["prompt"], given["prompt_file"]),
        all_variants=given["all_variants"],
    )
    suffix = f"__{safe_name(given['job_suffix'])}" if given["job_suffix"] else ""
    return Options(
        request=request,
        out=given["out"] or given["directory"] / f"{outfolder.DEFAULT}{suffix}",
        jobs=given["jobs"],
        shard=given["shard"],
        resume=given["resume"],
        tag=given["tag"] or given["job_suffix"],
        compare_n=given["compare_n"],
        baseline=given["baseline"],
        yes=given["yes"],
        reference=given["reference"],
        history=FolderStore(given["history"]) if given["history"] else None,
        ledger=LOCAL_LEDGER,
        feeds_trend=True,
        quiet_stdout=given["format"] != "table",
    )


def _seconds(text: str | None) -> float | None:
    with suppress(ValueError):
        if text is None or duration(text) > 0:
            return None if text is None else duration(text)
    raise ConfigError(f"--timeout {text!r} is no duration.", "Write it as 600, 90s or 10m.")


def _prompt(text: str | None, file: Path | None) -> str | None:
    if text is not None and file:
        raise ConfigError("Both --prompt and --prompt-file were given.", "Give only one.")
    if file:
        try:
            text = file.read_text(encoding="utf-8-sig")
        except (OSError, UnicodeError) as error:
            raise ConfigError(f"Cannot read {file}: {error}.", "Name a UTF-8 text file.") from error
    if text is not None and not text.strip():
        raise ConfigError("The prompt is empty.", "Say what the agents should do.")
    return text
