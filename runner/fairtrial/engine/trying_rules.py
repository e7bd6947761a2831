"""Tries the config's rules on saved trials. Nothing runs, and nothing is written."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from fairtrial.config.hidden import Hidden
from fairtrial.config.load import Request, load
from fairtrial.config.locate import locate, missing
from fairtrial.config.rule_checks import require_known_tasks
from fairtrial.config.rules import Rulebook
from fairtrial.config.source import Source
from fairtrial.config.suite import Rule
from fairtrial.config.tasks import Tasks
from fairtrial.engine.saved import request_for
from fairtrial.errors import ConfigError
from fairtrial.guards.redaction import SECRETS
from fairtrial.judge.judge import trial_config
from fairtrial.records import folder
from fairtrial.records.trial import Trial
from fairtrial.rules.answering import answer_rules, leave_unknown
from fairtrial.rules.conduct import Conduct


@dataclass(frozen=True)
class Tried:
    rules: dict[str, str]
    """Each rule's summary, by its name."""
    trials: list[Trial]
    """With the answers that the rules give now."""
    left_out: int
    """The trials that ended in an error, or that were reused and so have no folder."""


def try_rules(out: Path, directory: Path, config: Path | None, environ: Mapping[str, str]) -> Tried:
    """Answer the rules as they are in the working tree, from what each trial's folder holds."""
    run = folder.load_run(out)
    request = Request(
        directory,
        request_for(run, directory, config).config,
        all_variants=True,
        need_secrets=False,
        leave_out=[out],
    )
    book = _rulebook(request, {trial.task for trial in run.trials}, environ)
    usable = [trial for trial in run.trials if trial.status == "scored" and not trial.reused]
    if not usable:
        raise ConfigError(
            f"{out} holds no trial to try rules on.", "Name a run in which an agent did some work."
        )
    return Tried(
        {rule.name: rule.summary for rule in book.rules},
        [_answered(out / trial.dir, trial, book.asked_of(trial.task)) for trial in usable],
        len(run.trials) - len(usable),
    )


def _rulebook(request: Request, saved_tasks: set[str], environ: Mapping[str, str]) -> Rulebook:
    """A config for imported trials may hold nothing but rules."""
    tree, path = locate(request.directory, request.config, None)
    source = Source.read(tree, path, environ) if path else None
    if source is None:
        raise missing(request.directory, request.config, None)
    tasks = Tasks(source, Hidden([source]))
    if not tasks.rulebook.rules:
        raise ConfigError(
            f"{source.path} has no rules.",
            "Add one, such as `rules: {uv-not-pip: {forbid: {ran: pip install}}}`.",
        )
    require_known_tasks(tasks.rulebook, sorted({*tasks.drafts, *saved_tasks}))
    if tasks.drafts and source.config.variants:
        SECRETS.add(*load(request, environ).secrets)  # This refuses what a run would refuse.
    return tasks.rulebook


def _answered(saved: Path, trial: Trial, rules: Sequence[Rule]) -> Trial:
    """What needs the judge or the workspace keeps the run's answer, if the rule is the same."""
    now = trial.model_copy(update={"rules": {}, "unknown_rules": {}, "rule_evidence": {}})
    answer_rules(now, rules, Conduct.saved(saved, trial))
    then = trial_config(saved).task.get("rules") or {}
    for rule in (rule for rule in rules if rule.name in now.unknown_rules):
        name = rule.name
        if then.get(name) == rule.fingerprint and name not in trial.unknown_rules:
            del now.unknown_rules[name]
            now.rules[name] = trial.rules.get(name)
            now.rule_evidence[name] = trial.rule_evidence.get(name, "")
        elif now.unknown_rules[name] == "judge":
            leave_unknown(now, name, "judge", "Only a run asks the judge.")
    return now
