"""A run that is ready to start, with what it will probably spend."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from fairtrial.config.suite import Suite
from fairtrial.engine.caps import LongerCaps
from fairtrial.engine.estimates import Estimate, assumed_estimates
from fairtrial.engine.following_up import search_ahead, with_search
from fairtrial.engine.joining import Joined
from fairtrial.engine.options import Options
from fairtrial.engine.planning import Plan
from fairtrial.engine.searching import Search
from fairtrial.history.history import History
from fairtrial.records.run import Run
from fairtrial.records.trial import Trial
from fairtrial.verdict.design import Design
from fairtrial.verdict.forecast import Forecast, forecast_for, usual_usd
from fairtrial.verdict.scheduler import Scheduler


@dataclass
class Prepared:
    options: Options
    environ: Mapping[str, str]
    plan: Plan
    run: Run
    """With the trials and bets that it starts from."""
    design: Design
    history: History | None
    outdated: Sequence[Trial]
    """The ledger's trials of content that has changed since. Only the scheduler sees them."""
    shards: Joined | None = None
    resumed: bool = False
    """Whether it continues a run that lies in the output folder."""
    merged_before: bool = False
    """Whether the ledger holds the shards' trials, so that this is a rerun of their merge."""
    room: int = 0
    """How many trials may start in all, with those of blame or an ablation."""
    only_blame: bool = False
    """Whether the run already has its verdict, and only its blame goes on."""

    @property
    def suite(self) -> Suite:
        return self.plan.suite

    @cached_property
    def unjudged(self) -> list[Trial]:
        """Saved trials that the judge did not reach, or failed on."""
        confirms_shards = self.shards is not None and self.design.max_trials != 0
        if self.only_blame or not ((self.resumed or confirms_shards) and self.plan.ready_variants):
            return []
        judged = {cell.task for cell in self.plan.cells if cell.judged}
        saved = (
            trial for trial in self.run.trials if trial.status == "scored" and not trial.reused
        )
        return [
            trial
            for trial in saved
            if trial.has_open_questions or (trial.score is None and trial.task in judged)
        ]

    @cached_property
    def will_spend(self) -> bool:
        """Whether there is a trial to run or to judge, if the dollars allow it."""
        return self._has_own_trials or self._search is not None

    @cached_property
    def _has_own_trials(self) -> bool:
        return not self.only_blame and bool(
            self.unjudged or self.scheduler().next(self.design.jobs)
        )

    @cached_property
    def _search(self) -> Search | None:
        """The search that is already known to want trials."""
        if self.room <= 0 or (self._has_own_trials and self.run.kind == "comparison"):
            return None
        return search_ahead(self.plan, self.run, blame_asked=self.only_blame)

    @cached_property
    def caps(self) -> LongerCaps:
        caps = LongerCaps(self.run, self.history, self.options.ledger)
        if self.will_spend or self.shards:
            caps.read()
        return caps

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        return assumed_estimates(self.plan)

    @cached_property
    def usual_costs(self) -> dict[str, Estimate]:
        """The estimates, with what earlier trials have cost in place of the assumptions."""
        measured = usual_usd(self.scheduler().evidence)
        return {name: each.scaled_to(measured.get(name)) for name, each in self.estimates.items()}

    @cached_property
    def forecast(self) -> Forecast:
        assumed = {(c.task, c.variant): self.estimates[c.variant].on(c) for c in self.plan.cells}
        cast = forecast_for(self.scheduler().evidence, assumed)
        if self._search is None:
            return cast
        own = cast if self._has_own_trials else None
        return with_search(own, self._search, self.room, self.usual_costs)

    def scheduler(
        self, jobs: int | None = None, judged: Sequence[Trial] | None = None
    ) -> Scheduler:
        """Return a new scheduler. `judged` takes the place of the trials in `unjudged`."""
        fresh = {trial.key: trial for trial in self.unjudged}
        if self.shards and not self.merged_before:
            ran = (t for t in self.run.trials if t.status == "scored" and not t.reused)
            fresh |= {trial.key: trial for trial in ran}
        fresh |= {trial.key: trial for trial in judged or ()}
        inherited = [trial for trial in self.run.trials if trial.key not in fresh]
        design = replace(self.design, jobs=jobs or self.design.jobs)
        standing = [trial.model_copy(update={"doubted": False}) for trial in fresh.values()]
        return Scheduler(design, [*self.outdated, *inherited], self.run.bets, standing)
