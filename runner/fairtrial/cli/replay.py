"""fairtrial replay"""

import os
from dataclasses import replace
from pathlib import Path

import click

from fairtrial.cli.console import say
from fairtrial.cli.options import FOLDER, config_options
from fairtrial.config.load import load
from fairtrial.engine.saved import origin_of, request_for
from fairtrial.errors import ConfigError, ServiceError
from fairtrial.guards.redaction import SECRETS
from fairtrial.guards.text import one_line
from fairtrial.records import folder
from fairtrial.records.atif import read_trace
from fairtrial.records.run import Run
from fairtrial.records.trace import Trace
from fairtrial.records.trial import Trial
from fairtrial.trials.attempt import Try
from fairtrial.trials.boxes import open_resources
from fairtrial.trials.recording import reward_of


@click.command("replay")
@click.argument("out", type=FOLDER, metavar="DIR")
@click.argument("name", metavar="TRIAL")
@click.option("--shell", is_flag=True, help="Open a shell in the container in place of the check.")
@config_options
def command(out: Path, name: str, shell: bool, config: Path | None, directory: Path) -> None:
    """Apply a saved trial's patch to its starting workspace and run the check, with no model.

    TRIAL is the name of a folder under DIR/trials. Run this in the repository that was measured.
    """
    run = folder.load_run(out)
    trial = _find(run, name)
    patch = out / trial.dir / folder.PATCH
    if not patch.is_file():
        raise ConfigError(
            f"{trial.dir} has no {folder.PATCH}: its agent did not run, or it was reused.",
            "Name a trial that ran in this run.",
        )
    suite = load(replace(request_for(run, directory, config, out), need_secrets=False), os.environ)
    SECRETS.add(*suite.secrets)
    if not (origin := origin_of(suite, out, trial)):
        raise _changed_since(run, trial)
    if (trial.rule_weights or origin[0].is_trigger) and not shell:
        _show_rules(trial)
        return
    with open_resources(suite, os.environ) as resources:
        attempt = Try(resources, *origin)
        attempt.replay(patch.read_bytes(), shell=shell)
    if shell:
        return
    result = attempt.result
    for text in (
        *(grade.output.decode(errors="replace") for grade in result.grades),
        *result.flags,
    ):
        say(text.rstrip())
    if result.failure:
        raise ServiceError(result.failure.detail, result.failure.remedy)
    reward, _ = reward_of(origin[0], result, read_trace(out / trial.dir) or Trace())
    say(f"Reward: {_shown(reward)} now, {_shown(trial.reward)} in the saved trial.")


def _show_rules(trial: Trial) -> None:
    """Print what an eval or a trigger prompt was graded by, since it has no check."""
    say("This task has no check to run again. Its rules, in the saved trial:")
    for name, kept in trial.rules.items():
        answer = {True: "kept", False: "broken", None: "unknown"}[kept]
        say(f"  {name}: {answer}. {one_line(trial.rule_evidence.get(name, ''))}".rstrip())
    if trial.reward is not None:
        say(f"Reward: {_shown(trial.reward)}.")
    say("`--shell` opens its workspace, and `fairtrial judge` asks the judge again.")


def _changed_since(run: Run, trial: Trial) -> ConfigError:
    problem = f"The task or the variant of {trial.dir} is not here as it was then."
    if run.dirty:
        return ConfigError(
            f"{problem} That run measured uncommitted edits, which no commit holds.",
            "Make the same edits in the working tree again. To replay later, commit before a run.",
        )
    return ConfigError(
        problem, f"Run this in the repository that was measured, at commit {run.head_commit}."
    )


def _find(run: Run, name: str) -> Trial:
    trials = {Path(trial.dir).name: trial for trial in run.trials}
    if Path(name).name not in trials:
        raise ConfigError(
            f"This run has no trial {name!r}.",
            "Give the name of a folder in its `trials` folder.",
        )
    return trials[Path(name).name]


def _shown(reward: float | None) -> str:
    return "none" if reward is None else f"{reward:.2f}"
