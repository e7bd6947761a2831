"""Which search follows a run's own trials, and what it adds to the forecast."""

from collections.abc import Mapping
from dataclasses import replace

from fairtrial.engine.ablating import Ablating
from fairtrial.engine.blaming import Blaming
from fairtrial.engine.estimates import Estimate
from fairtrial.engine.planning import Plan
from fairtrial.engine.searching import Search
from fairtrial.guards.text import counted
from fairtrial.records.run import Run
from fairtrial.verdict.design import Design
from fairtrial.verdict.forecast import Forecast
from fairtrial.verdict.saved import conclude


def search_after(plan: Plan, run: Run, *, blame_asked: bool = False) -> Search | None:
    """Return the ablation that was asked for, or the blame of a regression. It adds to `run`."""
    if run.selection.ablate:
        return Ablating(plan, run, run.selection.ablate)
    if run.kind != "comparison" or run.shard or not run.trials:
        return None
    if not (plan.suite.blame or blame_asked):
        return None
    alerts = run.alerts if blame_asked else conclude(run).alerts
    return Blaming(plan, run, alerts, asked=blame_asked) if alerts else None


def search_ahead(plan: Plan, run: Run, *, blame_asked: bool) -> Search | None:
    """Return the search that the known trials already call for, if it wants more."""
    try:
        search = search_after(plan, run.model_copy(deep=True), blame_asked=blame_asked)
        # Such an ablation cannot start, but its plan must show what it would cost.
        lacks_logins = run.selection.ablate and plan.unready and not plan.logins
        return search if search and (lacks_logins or search.wants_more()) else None
    except Exception:
        if run.kind != "comparison" or blame_asked:
            raise
        return None  # The run meets it again, and says so beside its verdict.


def trial_room(run: Run, design: Design, *, merging: bool) -> int:
    """Return how many trials may start: the run's own and its search's together."""
    searched = sum(not trial.reused for trial in run.search_trials)
    budget = run.budget.trials or 0
    if merging and run.kind == "sweep" and not run.missing_shards:
        return budget - searched - sum(not trial.reused for trial in run.trials)
    room = design.max_trials or 0
    return room if room == budget else room - searched  # A whole budget is one granted afresh.


def with_search(
    own: Forecast | None, search: Search, room: int, costs: Mapping[str, Estimate]
) -> Forecast:
    """Add a search to the forecast of the run's own trials, if it has any left."""
    cast = own or Forecast(0, 0, None, None, 0, 0, [])
    trials = search.forecast()
    wanted = sum(trials.values())
    usd = sum(count * costs[name].trial_usd for name, count in trials.items()) / max(wanted, 1)
    expected = min(cast.expected_trials + wanted, room)
    seconds = (cast.expected_seconds or 0) / max(cast.expected_trials, 1)
    short = f"The budget allows {counted(room, 'trial')}, and the search will probably take more."
    return replace(
        cast,
        expected_trials=expected,
        most_trials=room,
        expected_usd=(cast.expected_usd or 0) + (expected - cast.expected_trials) * usd,
        most_usd=(cast.most_usd or 0) + (room - cast.most_trials) * usd,
        expected_seconds=seconds * expected or None,
        most_seconds=seconds * room or None,
        warnings=[*cast.warnings, *([short] if cast.expected_trials + wanted > room else [])],
    )
