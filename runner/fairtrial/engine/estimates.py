"""What is assumed of a cost that nobody has measured or priced."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from fairtrial.agents.prices import Price, priced
from fairtrial.agents.registry import CLIS
from fairtrial.config.suite import Suite, Task, Variant
from fairtrial.engine.planning import Plan
from fairtrial.records import units
from fairtrial.records.usage import Usage
from fairtrial.trials.strategies import iterations_of
from fairtrial.verdict.design import Cell

HIGH_RATE = Price(input=15, output=75, cache_read=1.5, cache_write=18.75)
"""For tokens with no known price. It is meant to be too much."""
AGENT_RUN = Usage(input=50_000, cache_read=500_000, output=10_000)
JUDGEMENT = Usage(input=20_000, output=1_000)
COMMAND_USD = 0.40
"""One run of a `command` agent that names no model: about `AGENT_RUN` at a middling price."""
TRIGGER_SHARE = 0.25
"""What a trigger trial costs of a whole run. It pays for the set-up's text and a few turns."""

HIGH_RATE_IN_WORDS = (
    f"${HIGH_RATE.input:g} a million input tokens and ${HIGH_RATE.output:g} a million output tokens"
)
ASSUMPTION_IN_WORDS = (
    f"each run of an agent takes {units.tokens(AGENT_RUN.input or 0)} new, "
    f"{units.tokens(AGENT_RUN.cache_read or 0)} cached and {units.tokens(AGENT_RUN.output or 0)} "
    f"output tokens, or {units.dollars(COMMAND_USD)} for a command that names no model"
)


@dataclass(frozen=True)
class Estimate:
    """What one variant's trials are taken to cost until some have reported it."""

    run_usd: float
    """One run of the agent. A loop has several."""
    trial_usd: float
    """With all iterations and the judge."""
    shows_requests: bool = False
    """Whether the agent's events show that a failed run got no answer, and so cost nothing."""
    runs: int = 1
    """Of the agent, in one trial."""

    def on(self, cell: Cell) -> float:
        """Return the dollars of one trial of a cell."""
        return self.run_usd * TRIGGER_SHARE if cell.is_trigger else self.trial_usd

    def scaled_to(self, trial_usd: float | None) -> "Estimate":
        """Return the estimate for trials that are known to cost this much."""
        if not trial_usd:
            return self
        return replace(self, run_usd=trial_usd / self.runs, trial_usd=trial_usd)


def counted_usd(usage: Usage) -> float | None:
    """Return what some usage counts for against a budget, or None if it reports nothing."""
    if usage.cost_usd is not None:
        return usage.cost_usd
    return HIGH_RATE.of(usage) if usage.tokens else None


def has_price(model: str, prices: Mapping[str, Price]) -> bool:
    """Return whether the config or the price table knows a model."""
    return priced(JUDGEMENT, model, prices).cost_usd is not None


def assumed_estimates(plan: Plan) -> dict[str, Estimate]:
    """Return an estimate for each variant that has trials to run, from the assumptions above."""
    suite, judging = plan.suite, _judging_usd(plan)
    estimates = {}
    for name in {cell.variant for cell in plan.cells}:
        variant = suite.variants["head"][name]
        login = plan.logins.get(variant.fingerprint)
        is_vendors = login is not None and login.billing != "none"
        run_usd = _run_usd(variant, suite)
        runs = iterations_of(variant)
        estimates[name] = Estimate(run_usd, run_usd * runs + judging, is_vendors, runs)
    return estimates


def _run_usd(variant: Variant, suite: Suite) -> float:
    settings = variant.settings
    if settings.model or settings.agent in CLIS:
        return counted_usd(priced(AGENT_RUN, settings.model, suite.prices)) or 0
    return COMMAND_USD if settings.command else 0


def _judging_usd(plan: Plan) -> float:
    judge = plan.ready_judge
    if judge is None or judge.billing == "none":
        return 0
    usage = priced(JUDGEMENT, judge.setup.settings.model, plan.suite.prices)
    calls = [_judge_calls(task, judge.setup.repeats) for task in plan.suite.tasks]
    return (counted_usd(usage) or 0) * max(calls, default=judge.setup.repeats)


def _judge_calls(task: Task, repeats: int) -> int:
    """The base's questions take one call, and those that the pull request adds another."""
    asking = {rule.new for rule in task.rules if rule.questions}
    return repeats * task.guidance.judged + len(asking)
