"""The verdict of a `Run`, from nothing but what the run stores."""

from collections import defaultdict
from dataclasses import replace

from fairtrial.records.base import Arm
from fairtrial.records.history import PastRun
from fairtrial.records.plan import PlannedCell, RunPlan
from fairtrial.records.run import Run
from fairtrial.records.table import judge_key, usual_judge
from fairtrial.records.trial import Trial
from fairtrial.records.verdict import Bet, Conclusion
from fairtrial.verdict.conclusion import conclusion
from fairtrial.verdict.design import ARMS, Cell, Design
from fairtrial.verdict.evidence import Evidence
from fairtrial.verdict.metrics import mean
from fairtrial.verdict.tally import Tally


def decide(run: Run) -> None:
    """Give a run its verdict. Running, resuming, merging, judging again and importing end here."""
    run.adopt(conclude(run))


def conclude(run: Run) -> Conclusion:
    """Return what a run's plan, trials and bets show."""
    never_started = bool(run.stopped) and all(trial.error for trial in run.trials)
    cut_short = run.was_cut_short or never_started
    return conclusion(saved_evidence(run), bool(run.missing_shards), cut_short)


def stored_plan(design: Design) -> RunPlan:
    """Return what a run must store of its design, so that its verdict can be drawn again."""
    tallies = Evidence(design, (), ()).tallies.values()
    cells = sorted(design.cells, key=lambda cell: (cell.task, cell.variant))
    return RunPlan(
        cells=[PlannedCell(**vars(cell)) for cell in cells],
        attempts=design.attempts,
        guides=[result for tally in tallies for result in tally.guides()],
        untested=list(design.untested),
        aims=list(design.aims),
    )


def saved_evidence(run: Run) -> Evidence:
    """Rebuild the evidence from a run's records."""
    groups: dict[tuple[str, str], list[Trial]] = defaultdict(list)
    for trial in run.trials:
        groups[trial.task, trial.variant].append(trial)
    plan = run.plan or RunPlan()
    guides = PastRun(id="guides", time=run.started, results=plan.guides)
    design = Design(
        kind=run.kind,
        cells=_cells(run, plan, groups),
        gate=run.gate,
        attempts=plan.attempts,
        max_trials=0,
        past=[guides] if run.plan else run.trend,
        baseline=run.baseline,
        variants=run.variants,
        untested=plan.untested,
        aims=plan.aims,
    )
    rejudged = any(not each.error for trial in run.trials for each in trial.judgements[:-1])
    evidence = Evidence(design, (), ())
    for key, trials in groups.items():
        for trial in _on_one_scale(trials):
            evidence.tallies[key].add(trial, inherited=trial.reused)
    for bet in sorted(run.bets, key=lambda bet: bet.number):
        tally = evidence.tallies.get((bet.task, bet.variant))
        evidence.place(_for_new_scores(bet, tally) if rejudged and tally else bet)
    evidence.reconsider(evidence.tallies.values())
    return evidence


def _for_new_scores(bet: Bet, tally: Tally) -> Bet:
    """Give a bet the cut that another judge needs. It too comes from earlier trials alone."""

    def is_earlier(trial: Trial) -> bool:
        """Check the bet too: a later one can hold a lower attempt, which an error left free."""
        return trial.attempt < bet.attempt(trial.arm) and (trial.bet or 0) < bet.number

    earlier = [
        [t.score for t in tally.trials(arm) if is_earlier(t) and t.score is not None]
        for arm in ARMS
    ]
    moves = bet.metric == "score" and all(earlier)
    cut = mean([mean(scores) for scores in earlier]) if moves else bet.cut
    return bet.model_copy(update={"cut": cut, "confirms": []})


def _cells(run: Run, plan: RunPlan, groups: dict[tuple[str, str], list[Trial]]) -> list[Cell]:
    """Return the planned cells, and those that only the trials tell of, as after a merge."""
    cells = {(cell.task, cell.variant): cell for cell in _cells_of_trials(run, groups)}
    for planned in plan.cells:
        seen = cells.get((planned.task, planned.variant))
        judged = planned.judged or bool(seen and seen.judged)  # A judge may have come later.
        cells[planned.task, planned.variant] = replace(Cell(**dict(planned)), judged=judged)
    return [cells[key] for key in sorted(cells)]


def _cells_of_trials(run: Run, groups: dict[tuple[str, str], list[Trial]]) -> list[Cell]:
    arms: dict[tuple[str, str], dict[Arm, str]] = defaultdict(dict)
    for gap in run.gaps:
        arms[gap.task, gap.variant][gap.arm] = ""
    for trial in run.trials:
        arms[trial.task, trial.variant][trial.arm] = trial.fingerprint
    tasks = {task.name: task for task in run.tasks}
    variants: dict[str, dict[Arm, str]] = defaultdict(dict)
    for info in run.variants:
        variants[info.name][info.arm] = info.fingerprint
    cells = []
    for (name, variant), fingerprints in sorted(arms.items()):
        task, trials = tasks.get(name), groups.get((name, variant), [])
        if run.kind == "comparison" and "base" in variants[variant] and not (task and task.new):
            fingerprints.setdefault("base", "")
        cells.append(
            Cell(
                task=name,
                variant=variant,
                fingerprints=fingerprints,
                task_fingerprint=task.fingerprint if task else "",
                variant_fingerprints=variants[variant],
                rewarded=any(trial.reward is not None for trial in trials),
                judged=any(trial.judgements or trial.score is not None for trial in trials),
                rules={rule: "" for trial in trials for rule in trial.rules},
                new_rules=[rule.name for rule in run.rules if rule.new],
                new=bool(task and task.new),
            )
        )
    return cells


def _on_one_scale(trials: list[Trial]) -> list[Trial]:
    """Return a cell's trials without the scores that do not count."""
    usual = usual_judge(trial for trial in trials if not trial.reused) or usual_judge(trials)
    return [
        trial
        if judge_key(trial) in (None, usual)
        else trial.model_copy(update={"score": None, "judgements": []})
        for trial in trials
    ]
