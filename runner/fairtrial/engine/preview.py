"""What a run would do and cost, as data."""

from collections.abc import Iterator
from dataclasses import dataclass

from fairtrial.engine.estimates import (
    ASSUMPTION_IN_WORDS,
    HIGH_RATE_IN_WORDS,
    TRIGGER_SHARE,
    has_price,
)
from fairtrial.engine.prepared import Prepared
from fairtrial.errors import CredentialError
from fairtrial.records import units
from fairtrial.records.base import Billing
from fairtrial.records.run import Run, StopReason
from fairtrial.remedies import Notice
from fairtrial.verdict.forecast import Forecast


@dataclass(frozen=True)
class JudgeInfo:
    agent: str
    model: str | None
    repeats: int
    billing: Billing
    unready: CredentialError | None


@dataclass(frozen=True)
class Preview:
    run: Run
    """As it would start: its variants, budget, plan and the trials that it would reuse."""
    tasks: list[str]
    """The names of those that have trials to run."""
    forecast: Forecast
    unready: dict[str, CredentialError]
    """The variants that lack a credential, by name."""
    judge: JudgeInfo | None
    left: dict[StopReason, float]
    """The dollars that remain of `usd_per_pull_request` and `usd_per_month`, where known."""
    notices: list[Notice]
    of_working_tree: bool


def preview(prepared: Prepared) -> Preview:
    """Describe a prepared run."""
    plan, run = prepared.plan, prepared.run
    notices = [Notice(text) for text in run.notices]
    notices += [Notice(f"Not tested: {each.what}. {each.why}") for each in plan.untested]
    if plan.cells:
        notices += [*prepared.caps.notices, *_on_budgets(prepared), *_on_needs(prepared)]
    return Preview(
        run=run,
        tasks=list(dict.fromkeys(cell.task for cell in plan.cells)),
        forecast=prepared.forecast,
        unready=dict(plan.unready),
        judge=_judge(prepared),
        left=dict(prepared.caps.left) if prepared.will_spend and prepared.caps.is_stored else {},
        notices=notices,
        of_working_tree=not prepared.options.request.head,
    )


def bills_api(run: Run) -> bool:
    """Return whether the judge, or a variant that runs, is paid for by an API key."""
    return "api" in (run.judge_billing, *(v.billing for v in run.variants if not v.skipped))


def unpriced(model: str) -> Notice:
    """Say how a model with no price counts against a budget."""
    return Notice(
        f"{model} has no known price, so the budget counts it at {HIGH_RATE_IN_WORDS}.",
        "Add it to `prices`.",
    )


def _judge(prepared: Prepared) -> JudgeInfo | None:
    plan, setup = prepared.plan, prepared.suite.judge
    if not (setup and (plan.ready_judge or plan.judge_unready)):
        return None
    billing = prepared.run.judge_billing
    settings = setup.settings
    return JudgeInfo(settings.agent, settings.model, setup.repeats, billing, plan.judge_unready)


def _on_budgets(prepared: Prepared) -> Iterator[Notice]:
    cast, budget, limit = prepared.forecast, prepared.run.budget, prepared.caps.usd_limit
    yield from map(Notice, cast.warnings)
    if cast.usd_is_assumed and cast.expected_usd:
        yield Notice(f"With no earlier trials, the cost assumes that {ASSUMPTION_IN_WORDS}.")
        if any(cell.is_trigger for cell in prepared.plan.cells):
            yield Notice(f"A trigger trial is assumed to cost {TRIGGER_SHARE:.0%} of such a run.")
    if limit is not None and (cast.expected_usd or 0) > limit:
        yield _too_few_dollars(prepared, limit)
    if budget.minutes is not None and (cast.expected_seconds or 0) > 60 * budget.minutes:
        yield Notice(
            "`budget.minutes` is below the expected time, so the run will probably stop early."
        )
    if limit is None and bills_api(prepared.run):
        yield Notice("API billing with no `budget.usd`: the run needs that budget, or a yes.")


def _too_few_dollars(prepared: Prepared, limit: float) -> Notice:
    cast, left = prepared.forecast, prepared.caps.left
    budget = "`budget.usd`"
    if limit != prepared.run.budget.usd:
        key = min(left, key=left.__getitem__)
        budget = f"The {units.dollars(limit)} left of `budget.{key}`"
    text = f"{budget} is below the expected cost, so the run will probably stop early."
    if cast.screening_usd and limit < cast.screening_usd:
        covered = int(cast.screening_trials * limit / cast.screening_usd)
        text += (
            f" It cannot cover the suite: only about {covered} of the {cast.screening_trials} "
            "trials that try every task. Each run starts with other tasks."
        )
    return Notice(text)


def _on_needs(prepared: Prepared) -> Iterator[Notice]:
    suite, run = prepared.suite, prepared.run
    needs = [variant.unset for variant in prepared.plan.ready_variants]
    if unset := sorted(set[str]().union(*needs, *(task.unset for task in suite.tasks))):
        yield Notice(f"The run needs these variables, which are not set: {', '.join(unset)}.")
    gates_cost = run.kind == "comparison" and "cost" in run.gate.metrics
    if prepared.caps.usd_limit is None and not gates_cost:
        return
    models = {each.model for each in run.variants if each.model and not each.skipped}
    if suite.judge and suite.judge.settings.model and run.judge_billing != "none":
        models.add(suite.judge.settings.model)
    yield from (unpriced(model) for model in sorted(models) if not has_price(model, suite.prices))
