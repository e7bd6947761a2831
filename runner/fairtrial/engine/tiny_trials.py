"""The doctor's trials: one with no model, and one short request for each agent and the judge."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from fairtrial.agents.base import Login
from fairtrial.agents.registry import CLIS
from fairtrial.config.inline import DEFAULT_IMAGE, WORKDIR
from fairtrial.config.suite import Environment, JudgeSetup, Solution, Step, Suite, Task, Variant
from fairtrial.errors import FairtrialError, ServiceError
from fairtrial.files import Bundle, File
from fairtrial.guards.text import counted
from fairtrial.records import units
from fairtrial.records.failure import Failure
from fairtrial.records.judgement import Dimension
from fairtrial.records.symptom import Symptom
from fairtrial.records.trial import Trial
from fairtrial.records.usage import Usage
from fairtrial.trials.judging import ReadyJudge
from fairtrial.trials.runner import TrialRunner, builtin_variant
from fairtrial.trials.sandboxes import open_sandbox

SECONDS = 120
TASK = Task(
    name="doctor",
    format="inline",
    environment=Environment(
        DEFAULT_IMAGE, workspace=Bundle.of({"README.md": File(b"A test.\n")}), workdir=WORKDIR
    ),
    steps=(Step("Reply with OK. Use no tool.", seconds=SECONDS, solution=Solution("echo OK")),),
    definition="doctor",
    fingerprint="doctor",
)
_RUBRIC = (Dimension(name="reply", description="Is the answer OK? Read no file to decide."),)


@dataclass
class Callees:
    """Those who have a credential."""

    variants: list[tuple[Variant, Login]] = field(default_factory=list)
    judge: JudgeSetup | None = None


def try_out(
    suite: Suite, environ: Mapping[str, str], ready: Callees, refusal: Callable[[str], str | None]
) -> Iterator[Symptom]:
    """Run a trial with no model. If that works and `refusal` allows it, call each model once."""
    suite = replace(suite, tasks=[TASK], retries=0)
    calls = _distinct_calls(ready)
    logins = {variant.fingerprint: login for variant, login in calls}
    judge = ready.judge if ready.judge and ready.judge.settings.agent != "command" else None
    try:
        with (
            tempfile.TemporaryDirectory(prefix="fairtrial-", ignore_cleanup_errors=True) as out,
            open_sandbox(suite, environ) as sandbox,
            TrialRunner(suite, sandbox, Path(out), environ, logins) as runner,
        ):
            free = runner.run(TASK, builtin_variant("oracle"), "head", 1)
            if free.error:
                yield Symptom.of_failure("trial", free.error)
                return
            yield Symptom("trial", "One with no model ran from start to end.")
            if not (count := len(calls) + bool(judge)):
                return
            if why := refusal(f"Next come {counted(count, 'short, paid call')} to models."):
                yield Symptom("calls", "No provider has seen these credentials.", "skipped", why)
                return
            for variant, _ in calls:
                yield _of_call(runner.run(TASK, variant, "head", 1))
            if judge:
                brief = replace(judge, repeats=1, preset=None, metrics=(), dimensions=_RUBRIC)
                asked = ReadyJudge.of(replace(brief, seconds=SECONDS), suite.prices, environ)
                asked.judge_trial(runner.resources, Path(out), free, None)
                yield _of_judgement(free)
    except FairtrialError as error:
        yield Symptom.of("trial", error)


def _distinct_calls(ready: Callees) -> list[tuple[Variant, Login]]:
    """Return the CLIs' variants without their set-up, one for each way of reaching a model."""
    calls: list[tuple[Variant, Login]] = []
    for variant, login in ready.variants:
        settings = replace(
            variant.settings, system_prompt=None, mcp_servers=(), skills={}, plugins={}, max_turns=1
        )
        if settings.agent in CLIS and all(settings != each.settings for each, _ in calls):
            calls.append((Variant(variant.name, settings, variant.name, env=variant.env), login))
    return calls


def _of_call(trial: Trial) -> Symptom:
    subject = f"call of {trial.variant}"
    if trial.error and trial.error.cause != "crash":
        return Symptom.of_failure(subject, trial.error)
    if trial.error:  # Its usual fix is a file in a folder that the doctor does not keep.
        return Symptom.of(subject, ServiceError(trial.error.detail, "Check its `version`."))
    if not trial.usage.tokens:
        silence = Failure.of("provider", f"No model answered in {trial.seconds or 0:.0f} s.")
        return Symptom.of_failure(subject, silence)
    return _answered(subject, trial.model, trial.usage)


def _of_judgement(trial: Trial) -> Symptom:
    judgement, subject = trial.judgements[-1], "call of the judge"
    if judgement.score is not None:
        return _answered(subject, judgement.answered_by or judgement.model, judgement.usage)
    fix = "" if judgement.cause else "Give the judge another `model`."
    failure = Failure(cause=judgement.cause or "provider", detail=judgement.error or "", remedy=fix)
    return Symptom.of_failure(subject, failure)


def _answered(subject: str, model: str | None, usage: Usage) -> Symptom:
    facts = f"{model or 'A model'} answered, with {units.tokens(usage.tokens or 0)} tokens"
    if usage.cost_usd is None:
        fix = "Add it to `prices`, or budgets count it at a high rate."
        return Symptom(subject, f"{facts} and no known price.", "warning", fix)
    return Symptom(subject, f"{facts} for {units.dollars(usage.cost_usd)}.")
