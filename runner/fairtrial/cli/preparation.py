"""What comes before a run and spends nothing: the plan, what is already known, the budget."""

import math
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from fairtrial import __version__
from fairtrial.config.load import Request, load
from fairtrial.config.suite import Suite
from fairtrial.engine import outfolder
from fairtrial.engine.joining import Joined, join
from fairtrial.engine.planning import Plan, make_plan
from fairtrial.errors import ConfigError
from fairtrial.history.history import History
from fairtrial.history.store import FolderStore, Store
from fairtrial.history.summary import summarise
from fairtrial.records.folder import REPORT, load_run
from fairtrial.records.history import Ledger, PastRun
from fairtrial.records.run import Run
from fairtrial.records.trial import Trial
from fairtrial.trials.judging import is_for_judging
from fairtrial.trials.sandboxes import MOST_JOBS
from fairtrial.verdict.design import Design, default_trials
from fairtrial.verdict.forecast import Forecast, forecast
from fairtrial.verdict.scheduler import Scheduler

GUIDING_RUNS = 50
"""How many earlier runs guide the screening."""


@dataclass(frozen=True)
class Options:
    request: Request
    out: Path = outfolder.DEFAULT
    jobs: int | None = None
    shard: tuple[int, int] | None = None
    resume: bool = False
    tag: str | None = None
    compare_n: int = 5
    baseline: Path | None = None
    yes: bool = False
    reference: str | None = None
    accepted: bool = False
    history: Store | None = None
    ledger: str | None = None
    """The key of the pull request's ledger in `history`."""
    feeds_trend: bool = False
    merge: Sequence[Path] = ()
    """Shards to start from."""
    notices: Sequence[str] = ()
    quiet_stdout: bool = False
    """Print the plan and the progress to stderr."""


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

    @property
    def suite(self) -> Suite:
        return self.plan.suite

    @cached_property
    def unjudged(self) -> list[Trial]:
        """Saved trials that the judge did not reach, or failed on."""
        if not (self.resumed and self.suite.judge and self.plan.ready_variants):
            return []
        out = self.options.out
        return [t for t in self.run.trials if t.score is None and is_for_judging(out, t)]

    @cached_property
    def will_spend(self) -> bool:
        scheduler = Scheduler(self.design, [*self.outdated, *self.run.trials], self.run.bets)
        return bool(self.unjudged or scheduler.next(self.design.jobs))

    @cached_property
    def forecast(self) -> Forecast:
        return forecast(self.design, [*self.outdated, *self.run.trials], self.run.bets)


def prepare(options: Options, environ: Mapping[str, str]) -> Prepared:
    written = [*options.request.leave_out, options.out, *options.merge]
    if isinstance(options.history, FolderStore):
        written.append(options.history.path)
    plan = make_plan(load(replace(options.request, leave_out=written), environ), environ)
    run = _new_run(plan, options, environ)
    if options.shard:
        _take_share(plan, run, *options.shard)
    history = History(options.history, plan.suite.name) if options.history else None
    past, ledger = _recall(history if plan.cells else None, options, run)
    shards = join(options.merge) if options.merge else None
    saved = options.resume and (options.out / REPORT).exists()
    earlier = load_run(options.out) if saved else shards.run if shards else None
    if options.resume and not saved:
        run.notices.append(f"{options.out} held no run to resume, so this one started afresh.")
    outdated = _start_from(run, plan, ledger, earlier)
    run.missing_shards = shards.run.missing_shards if shards else []
    past = [each for each in past if each.id != run.id]  # A resumed sweep is in the history.
    run.trend = past[-options.compare_n :]
    run.baseline = summarise(load_run(options.baseline)) if options.baseline else None
    design = Design(
        kind=run.kind,
        cells=plan.cells,
        gate=run.gate,
        attempts=plan.suite.attempts,
        max_trials=_trials_left(run, earlier, shards),
        past=past,
        baseline=run.baseline,
        screen_only=options.shard is not None,
        jobs=options.jobs or MOST_JOBS,
    )
    return Prepared(options, environ, plan, run, design, history, outdated, shards, saved)


def _new_run(plan: Plan, options: Options, environ: Mapping[str, str]) -> Run:
    suite, now = plan.suite, datetime.now(UTC)
    reference = options.reference or suite.reference
    if options.reference and reference not in suite.variants["head"]:
        raise ConfigError(
            f"The reference {reference!r} is not among this run's variants.",
            f"Name one of: {', '.join(suite.variants['head'])}.",
        )
    budget = suite.budget.model_copy()
    if plan.is_comparison and budget.trials is None:
        budget.trials = default_trials(plan.cells, suite.attempts)
    logins = [*plan.logins.values(), plan.ready_judge and plan.ready_judge.login]
    sources = {login.source for login in logins if login}
    return Run(
        id=f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}",
        version=__version__,
        suite=suite.name,
        kind="comparison" if plan.is_comparison else "sweep",
        started=now,
        base_commit=suite.base_commit,
        head_commit=suite.head_commit,
        dirty=suite.dirty,
        tag=options.tag,
        sandbox=suite.sandbox,
        selection=options.request.selection.model_copy(update={"config": suite.config}),
        environment=sorted(
            n for n, v in environ.items() if v and (n in sources or v in suite.secrets)
        ),
        judge_billing=plan.ready_judge.billing if plan.ready_judge else "none",
        shard=options.shard,
        gate=suite.gate,
        budget=budget,
        accepted=options.accepted,
        reference=reference,
        tasks=plan.task_infos(),
        variants=list(plan.variant_infos()),
        ignored_edits=list(suite.ignored_edits),
        notices=[*options.notices, *suite.notices, *plan.notices],
    )


def _take_share(plan: Plan, run: Run, index: int, count: int) -> None:
    """A shard gets every Nth cell, and that part of the trials and the dollars."""
    mine = plan.cells[index - 1 :: count]
    share = len(mine) / len(plan.cells) if plan.cells else 0
    if plan.cells and not mine:
        run.notices.append(f"Shard {index} of {count} was left with nothing to run.")
    plan.cells = mine
    if run.budget.trials is not None:
        run.budget.trials = math.floor(run.budget.trials * share + 1e-9)
    if run.budget.usd is not None:
        run.budget.usd *= share


def _recall(history: History | None, options: Options, run: Run) -> tuple[list[PastRun], Ledger]:
    if history is None:
        return [], Ledger()
    key = options.ledger if run.kind == "comparison" else None
    past = history.recent(max(GUIDING_RUNS, options.compare_n + 1))
    return past, history.ledger(key) if key else Ledger()


def _start_from(run: Run, plan: Plan, ledger: Ledger, earlier: Run | None) -> list[Trial]:
    """Put what the ledger, a resumed folder or the shards hold into the run. Returns the rest."""
    current = {(c.task, c.variant, *arm) for c in plan.cells for arm in c.fingerprints.items()}

    def is_current(trial: Trial) -> bool:
        return (trial.task, trial.variant, trial.arm, trial.fingerprint) in current

    known = {t.key: t.model_copy(update={"reused": True}) for t in ledger.trials if is_current(t)}
    if earlier:
        if stale := next((trial for trial in earlier.trials if not is_current(trial)), None):
            raise ConfigError(
                f"The saved trial {stale.dir} is of other tasks, files or settings than this run.",
                "Use the same commit, config and options as before, or start a new run.",
            )
        known |= {trial.key: trial for trial in earlier.trials}
        bets = {bet.id: bet for bet in [*ledger.bets, *earlier.bets]}
        ledger.bets = list(bets.values())
        run.id, run.started, run.seconds = earlier.id, earlier.started, earlier.seconds
    run.trials, run.bets = list(known.values()), list(ledger.bets)
    return [trial for trial in ledger.trials if not is_current(trial)]


def _trials_left(run: Run, earlier: Run | None, shards: Joined | None) -> int | None:
    """Resuming a run that had used its trials grants them again; otherwise it gets the rest."""
    if shards and (run.kind == "sweep" or run.missing_shards):
        return 0
    if run.budget.trials is None or not earlier or (earlier.out_of_trials and not shards):
        return run.budget.trials
    counted = [t for t in run.trials if not t.reused and (shards or t.status == "scored")]
    return max(0, run.budget.trials - len(counted))
