"""Judges a saved run's trials again. No agent runs, and earlier judgements are kept.

A comparison's own pairs are settled with the new scores. An interrupted run stays `incomplete`
until it is resumed. After a signal, a spent budget or no score at all, what was judged is kept,
and the exit status is 3, or 4 for a credential.
"""

import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from fairtrial.config import judging
from fairtrial.config.hidden import Hidden
from fairtrial.config.load import Request, bare_suite, judge_setup, load
from fairtrial.config.locate import locate, missing
from fairtrial.config.source import Source
from fairtrial.config.suite import Suite, Task, Variant
from fairtrial.config.variables import require_set
from fairtrial.engine import outfolder
from fairtrial.engine.budget import BudgetTracker
from fairtrial.engine.consent import require_consent_to_bill
from fairtrial.engine.estimates import has_price
from fairtrial.engine.pool import Pool, as_they_end
from fairtrial.engine.preview import unpriced
from fairtrial.engine.reporter import Reporter, stage
from fairtrial.engine.saved import origin_of, request_for
from fairtrial.errors import ConfigError, CredentialError, FairtrialError, ServiceError
from fairtrial.guards.redaction import SECRETS
from fairtrial.guards.text import counted
from fairtrial.records import folder
from fairtrial.records.judgement import Judgement
from fairtrial.records.run import Run
from fairtrial.records.trial import Trial
from fairtrial.remedies import Notice
from fairtrial.trials.boxes import open_resources
from fairtrial.trials.judging import ReadyJudge, is_for_judging, open_rules
from fairtrial.trials.sandboxes import MOST_JOBS
from fairtrial.verdict.saved import decide

Origin = tuple[Task, Variant] | None
"""What a trial's workspace can be made again from."""
Work = list[tuple[Trial, Origin]]

_TRACES_OF_WORK = folder.ANSWER, folder.PATCH, folder.TRAJECTORY, folder.ARTIFACTS


@dataclass(frozen=True)
class JudgeRequest:
    out: Path
    directory: Path
    config: Path | None = None
    overrides: Mapping[str, Any] = field(default_factory=dict)
    """Laid over the config's judge: agent, model, rubric, repeats, command and base_url."""
    jobs: int = MOST_JOBS
    yes: bool = False


@dataclass(frozen=True)
class Rejudged:
    run: Run
    error: FairtrialError | None
    """Set if judging stopped early or gave no score at all. The run is saved either way."""


@dataclass(frozen=True)
class _Outcome:
    trial: Trial
    judgement: Judgement | None
    """None for a trial that only has questions."""
    unanswered: str | None
    """Why the rules' questions got no answer."""

    @property
    def error(self) -> str | None:
        """Why the judge gave no score, or no answer if only that was wanted."""
        return self.judgement.error_for("cli") if self.judgement else self.unanswered

    @property
    def gave_something(self) -> bool:
        return not self.error or bool(self.trial.question_usage and not self.unanswered)


def rejudge(
    asked: JudgeRequest, environ: Mapping[str, str], reporter: Reporter, cancel: threading.Event
) -> Rejudged:
    """Add a judgement to each saved trial, then draw the verdict and write the reports again."""
    out = asked.out
    with outfolder.claimed(out, keep=True):
        run = folder.load_run(out)
        request = request_for(run, asked.directory, asked.config, out)
        suite = _settings(run, request, asked.overrides.get("command"), environ)
        judge = _ready_judge(asked, suite, environ)
        work = _work(run, out, request if judge.reads_workspace else None, environ)
        for sentence in _describe(work, out, judge, suite):
            reporter.notice(sentence)
        if judge.billing == "api" and suite.budget.usd is None and not asked.yes:
            require_consent_to_bill(reporter)
        tracker = BudgetTracker(suite.budget)
        added: list[_Outcome] = []
        with ExitStack() as stack:
            stack.enter_context(stage(reporter, "Judging", len(work)))
            resources = None
            if judge.judge.needs_room:
                resources = stack.enter_context(open_resources(suite, environ))
            pool = stack.enter_context(Pool(asked.jobs))

            def judge_one(trial: Trial, origin: Origin) -> _Outcome | None:
                if tracker.stop_reason() or cancel.is_set():
                    return None
                copy = trial.model_copy(deep=True)
                unanswered = judge.judge_trial(resources, out, copy, origin, again=True)
                for usage in copy.judge_usage_since(trial):
                    tracker.count_judging(usage)
                fresh = copy.judgements[len(trial.judgements) :]
                return _Outcome(copy, fresh[0] if fresh else None, unanswered)

            futures = [pool.submit(partial(judge_one, *each)) for each in work]
            for outcome in filter(None, as_they_end(futures, cancel)):
                folder.save_trial(out, outcome.trial)
                added.append(outcome)
                reporter.trial_ended(outcome.trial, len(work))
        judged = {each.trial.key: each.trial for each in added}
        run.trials = [judged.get(trial.key, trial) for trial in run.trials]
        if any(each.gave_something for each in added):
            run.judge_billing = judge.billing
            _decide_again(run)
        outfolder.write_all(out, run, suite.template)
    stopped = None
    if len(added) < len(work):
        reason = tracker.stop_reason()
        stopped = suite.budget.spent(reason) if reason else "Judging was interrupted."
    return Rejudged(run, _shortfall(added, len(work), stopped))


def _settings(run: Run, request: Request, command: str | None, environ: Mapping[str, str]) -> Suite:
    """Read the config as it is now, since that is where a new judge would be written."""
    tree, path = locate(request.directory, request.config, None)
    if source := Source.read(tree, path, environ) if path else None:
        judge = judging.configured(source, Hidden([source]))
        return replace(bare_suite(source), judge=judge, secrets=source.secrets)
    if request.config:
        raise missing(request.directory, request.config, None)
    suite = Suite(run.suite, tree.root, config="", tasks=(), variants={"head": {}})
    # A saved folder may be anyone's, so it cannot take an agent CLI out of its container.
    return replace(suite, sandbox="local") if command and run.sandbox == "local" else suite


def _ready_judge(asked: JudgeRequest, suite: Suite, environ: Mapping[str, str]) -> ReadyJudge:
    setup = judge_setup(suite.judge, directory=asked.directory, environ=environ, **asked.overrides)
    require_set(setup.unset, "The judge")
    SECRETS.add(*suite.secrets)
    return ReadyJudge.of(setup, suite.prices, environ, overrule=bool(asked.overrides.get("rubric")))


def _work(run: Run, out: Path, request: Request | None, environ: Mapping[str, str]) -> Work:
    """Return the trials that left something to judge. With a `request`, look up their origins."""
    trials = [
        trial
        for trial in run.trials
        if (is_for_judging(out, trial) or open_rules(out, trial))
        and any((out / trial.dir / name).exists() for name in _TRACES_OF_WORK)
    ]
    if not trials:
        raise ConfigError(
            f"{out} holds no trial with work to judge.",
            "Errors are not judged, nor are trials with no saved answer, diff or trace.",
        )
    try:
        measured = request and load(replace(request, need_secrets=False), environ)
    except FairtrialError:
        measured = None
    return [(trial, origin_of(measured, out, trial) if measured else None) for trial in trials]


def _describe(work: Work, out: Path, judge: ReadyJudge, suite: Suite) -> Iterator[str]:
    agent, model = judge.setup.settings.agent, judge.setup.settings.model
    billing = {"api": "API billing", "subscription": "subscription"}.get(judge.billing)
    parts = [agent, model, counted(judge.setup.repeats, "repeat"), billing]
    yield f"Judging {counted(len(work), 'trial')}: {', '.join(filter(None, parts))}."
    is_capped = judge.billing == "api" and suite.budget.usd is not None
    if is_capped and model and not has_price(model, suite.prices):
        yield unpriced(model).worded("cli")
    if unasked := sum(not folder.read_text(out / t.dir / folder.PROMPT).strip() for t, _ in work):
        yield (
            f"The task's prompt is unknown for {counted(unasked, 'trial')}. "
            "`fairtrial import --config` can supply it."
        )
    if judge.reads_workspace and (bare := sum(not origin for _, origin in work)):
        yield (
            f"The workspace of {counted(bare, 'trial')} cannot be made again here, so the judge "
            "gets the saved answer, diff and artifacts alone."
        )


def _decide_again(run: Run) -> None:
    before = run.verdict
    decide(run)
    if before != run.verdict:
        run.tell(Notice(f"Judging again changed the verdict from {before} to {run.verdict}."))


def _shortfall(added: list[_Outcome], wanted: int, stopped: str | None) -> FairtrialError | None:
    scored = sum(not each.error for each in added)
    if scored and not stopped:
        return None
    causes = [each.judgement.cause for each in added if each.judgement]
    kind = CredentialError if "credential" in causes else ServiceError
    why = stopped or added[0].error
    return kind(
        f"The judge scored {scored} of {counted(wanted, 'trial')}. {why}",
        "Earlier judgements are kept.",
    )
