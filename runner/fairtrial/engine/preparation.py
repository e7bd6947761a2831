"""What comes before a run and spends nothing: the plan, what is already known, the budget."""

import math
import random
import secrets
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from fairtrial import __version__
from fairtrial.config.load import Request, load
from fairtrial.engine.ablating import narrow_for_ablation
from fairtrial.engine.aiming import aim, as_the_base_has_them
from fairtrial.engine.describing import changed_lines, rule_infos, stored_hunks
from fairtrial.engine.following_up import trial_room
from fairtrial.engine.joining import Joined, join
from fairtrial.engine.options import Options, ledger_of
from fairtrial.engine.planning import Plan, make_plan
from fairtrial.engine.prepared import Prepared
from fairtrial.engine.resuming import notice_moved_images, start_from
from fairtrial.errors import ConfigError
from fairtrial.guards.text import first_few
from fairtrial.history.guides import guide_id
from fairtrial.history.history import History
from fairtrial.history.ledger import holds_any
from fairtrial.history.store import FolderStore
from fairtrial.history.summary import summarise
from fairtrial.records.folder import REPORT, load_run
from fairtrial.records.history import Ledger, PastRun
from fairtrial.records.reference import references
from fairtrial.records.run import Run
from fairtrial.records.verdict import Untested
from fairtrial.remedies import Notice
from fairtrial.trials.sandboxes import MOST_JOBS
from fairtrial.verdict.design import Cell, Design, default_trials
from fairtrial.verdict.saved import stored_plan

GUIDING_RUNS = 50
"""How many earlier runs guide the screening."""


def prepare(options: Options, environ: Mapping[str, str]) -> Prepared:
    """Load the config, plan the run and read what is known. Nothing is written."""
    suite = load(_request(options), environ)
    plan = make_plan(suite, environ, options.request.selection.no_judge)
    return _prepare(plan, options, environ)


def prepare_without(
    prepared: Prepared, unreached: Collection[str], untested: Sequence[Untested]
) -> Prepared:
    """Prepare a run again, with more that is untested, and no comparison of some variants."""
    options, environ = prepared.options, prepared.environ
    plan = make_plan(prepared.suite, environ, options.request.selection.no_judge)
    plan.untested += untested
    return _prepare(plan, options, environ, unreached)


def _prepare(
    plan: Plan, options: Options, environ: Mapping[str, str], unreached: Collection[str] = ()
) -> Prepared:
    history = History(options.history, plan.suite.name) if options.history else None
    past, guides, ledger = _recall(history if plan.cells else None, options, plan)
    guides = as_the_base_has_them(plan, sorted([*past, *guides], key=_when))
    shards = join(options.merge) if options.merge else None
    resumed = load_run(options.out) if options.resume and (options.out / REPORT).exists() else None
    earlier = resumed or (shards.run if shards else None)
    aim(plan, guides, [*ledger.trials, *(earlier.trials if earlier else ())])
    run = _new_run(plan, options, environ)
    if options.resume and not resumed:
        run.tell(Notice(f"{options.out} held no run to resume, so this one started afresh."))
    if run.selection.ablate:
        narrow_for_ablation(plan, run, run.selection.ablate)
    if options.shard:
        _take_share(plan, run, *options.shard)
    _leave_out(plan, run, unreached)  # After the sharing, which must be the same in every shard.
    known = [*ledger.trials, *(resumed.trials if resumed else ())]
    if moved := notice_moved_images(plan, known, environ, fetch=not options.plan_only):
        run.tell(Notice(f"Trials on an earlier image of {first_few(moved)} are not reused."))
    outdated = start_from(run, plan, ledger, earlier)
    run.missing_shards = shards.run.missing_shards if shards else []
    past = [each for each in past if each.id != run.id]  # A resumed sweep is in the history.
    run.trend = past[-options.compare_n :]
    run.baseline = summarise(load_run(options.baseline)) if options.baseline else None
    design = Design(
        kind=run.kind,
        cells=_in_running_order(plan, run, past),
        gate=run.gate,
        attempts=plan.suite.attempts,
        max_trials=_trials_left(run, earlier, shards),
        past=guides if plan.is_comparison else past,
        baseline=run.baseline,
        screen_only=options.shard is not None,
        jobs=options.jobs or MOST_JOBS,
        variants=run.variants,
        untested=plan.untested,
        aims=plan.aims,
    )
    run.plan = stored_plan(design)
    prepared = Prepared(options, environ, plan, run, design, history, outdated, shards)
    prepared.resumed = bool(resumed)
    prepared.room = trial_room(run, design, merging=shards is not None)
    prepared.merged_before = shards is not None and holds_any(ledger, shards.run.trials)
    return prepared


def _request(options: Options) -> Request:
    """Return the request, without the folders that this run writes to."""
    written = [*options.request.leave_out, options.out, *options.merge]
    if isinstance(options.history, FolderStore):
        written.append(options.history.path)
    need_secrets = options.request.need_secrets and not options.plan_only
    return replace(options.request, leave_out=written, need_secrets=need_secrets)


def _new_run(plan: Plan, options: Options, environ: Mapping[str, str]) -> Run:
    suite, now = plan.suite, datetime.now(UTC)
    reference = options.reference or suite.reference
    if options.reference and not references(suite.variants["head"], reference):
        raise ConfigError(
            f"The reference {reference!r} is not among this run's variants.",
            f"Name one of: {', '.join(suite.variants['head'])}.",
        )
    budget = suite.budget.model_copy()
    if plan.is_comparison and budget.trials is None:
        budget.trials = default_trials(plan.cells, suite.attempts, plan.aims)
    logins = [*plan.logins.values(), plan.ready_judge and plan.ready_judge.login]
    sources = {login.source for login in logins if login}
    secret_names = [n for n, v in environ.items() if v and (n in sources or v in suite.secrets)]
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
        environment=sorted(secret_names),
        judge_billing=plan.ready_judge.billing if plan.ready_judge else "none",
        shard=options.shard,
        gate=suite.gate,
        budget=budget,
        front=options.front,
        accepted=options.accepted,
        reference=reference,
        tasks=plan.task_infos(),
        variants=list(plan.variant_infos()),
        rules=rule_infos(suite),
        hunks=changed_lines(suite),
        uncovered=stored_hunks(plan.uncovered),
        ignored_edits=list(suite.ignored_edits),
        notices=[*options.notices, *suite.notices, *plan.notices],
    )


def _take_share(plan: Plan, run: Run, index: int, count: int) -> None:
    """Narrow the run to a shard: every Nth cell, and that part of the trials and the dollars."""
    mine = plan.cells[index - 1 :: count]
    share = len(mine) / len(plan.cells) if plan.cells else 0
    if plan.cells and not mine:
        run.tell(Notice(f"Shard {index} of {count} was left with nothing to run."))
    plan.cells = mine
    if run.budget.trials is not None:
        run.budget.trials = math.floor(run.budget.trials * share + 1e-9)
    if run.budget.usd is not None:
        run.budget.usd *= share


def _leave_out(plan: Plan, run: Run, unreached: Collection[str]) -> None:
    """Take out the variants whose change never reaches the model."""
    plan.cells = [cell for cell in plan.cells if cell.variant not in unreached]
    plan.aims = [each for each in plan.aims if each.variant not in unreached]
    for info in run.variants:
        if info.name in unreached:
            info.skipped = "its change never reaches the model"


def _recall(
    history: History | None, options: Options, plan: Plan
) -> tuple[list[PastRun], list[PastRun], Ledger]:
    """Return the trend, the results of other comparisons, and this one's ledger."""
    if history is None:
        return [], [], Ledger()
    past = history.recent(max(GUIDING_RUNS, options.compare_n + 1))
    key = ledger_of(options, plan.is_comparison)
    if not plan.is_comparison:
        return past, [], history.ledger(key) if key else Ledger()
    own = key and guide_id(key, plan.suite.base_commit)
    guides = [each for each in history.guides() if each.id != own]
    return past, guides, history.ledger(key) if key else Ledger()


def _when(run: PastRun) -> float:
    return run.time.timestamp()


def _in_running_order(plan: Plan, run: Run, past: Sequence[PastRun]) -> list[Cell]:
    """Order the cells so that a budget does not leave out the same tasks every time.

    A sweep starts with the tasks that history has gone longest without. Ties are left to chance.
    """
    budget = run.budget
    screening = plan.suite.attempts * sum(len(cell.fingerprints) for cell in plan.cells)
    others = budget.model_dump(exclude={"trials"}, exclude_none=True)
    if not others and (budget.trials is None or budget.trials >= screening):
        return plan.cells
    runs = past if run.kind == "sweep" else []
    last_run = {
        (result.task, result.variant): number
        for number, each in enumerate(runs, 1)
        for result in each.results
    }
    chance = {task: random.random() for task in plan.tasks}
    return sorted(plan.cells, key=lambda c: (last_run.get((c.task, c.variant), 0), chance[c.task]))


def _trials_left(run: Run, earlier: Run | None, shards: Joined | None) -> int | None:
    """Return how many trials may start. Resuming a run that used them all grants them again."""
    if shards and (run.kind == "sweep" or run.missing_shards):
        return 0
    if run.budget.trials is None or not earlier or (earlier.out_of_trials and not shards):
        return run.budget.trials
    counted = [t for t in run.trials if not t.reused and (shards or t.status == "scored")]
    return max(0, run.budget.trials - len(counted))
