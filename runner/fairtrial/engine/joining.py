"""Joins the output folders of shards, or of separate runs, into one."""

import shutil
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fairtrial.errors import ConfigError, ServiceError
from fairtrial.guards.text import one_line
from fairtrial.records.folder import (
    SEARCH_TRIALS,
    load_run,
    patches_in,
    save_trial,
    write_atomically,
)
from fairtrial.records.plan import RunPlan
from fairtrial.records.run import Budget, Run
from fairtrial.records.trial import Trial, distinct, trial_dir
from fairtrial.records.usage import known_sum


@dataclass(frozen=True)
class Joined:
    run: Run
    """With the trials and bets of all parts, and the first part's verdict."""
    sources: Sequence[Path]
    """Where each of the run's trials lies now."""
    sharded: bool
    folders: Sequence[Path] = ()
    """Of the parts."""

    def copy_into(self, out: Path) -> None:
        """Copy the trials' folders into an output folder."""
        for trial, source in zip(self.run.trials, self.sources, strict=True):
            if source.is_dir():
                _copy(source, out / trial.dir)
            save_trial(out, trial)
        for folder in self.folders:
            if (folder / SEARCH_TRIALS).is_dir():
                _copy(folder / SEARCH_TRIALS, out / SEARCH_TRIALS)
            for patch in patches_in(folder):
                write_atomically(out / patch.name, patch.read_bytes())


def join(folders: Sequence[Path]) -> Joined:
    """Read the folders as one run. A part or a trial that is given twice counts once."""
    loaded = sorted(
        ((load_run(f), f) for f in folders), key=lambda p: (p[0].shard or (0, 0), p[0].started)
    )
    parts = {run.shard or run.id: (run, folder) for run, folder in loaded}
    runs = [run for run, _ in parts.values()]
    _refuse_other_shards([run for run, _ in loaded if run.shard])
    _refuse_several_comparisons(runs)
    _tell_variants_apart([run for run in runs if run.kind == "sweep" and not run.shard], runs)
    lead = next((run for run in runs if run.kind == "comparison"), runs[0])
    trials, sources = _distinct_trials(sorted(parts.values(), key=lambda part: part[0] is not lead))
    shards = {run.shard[0] for run in runs if run.shard}
    doubles = sum(len(run.trials) for run in runs) - len(trials)
    first_stopped = min(runs, key=lambda run: (not run.was_cut_short, not run.stopped))
    searched = [(run, folder) for run, folder in parts.values() if run.shard or run is lead]
    merged = lead.model_copy(
        update={
            "shard": None,
            "missing_shards": _missing_shards(runs),
            "started": min(run.started for run in runs),
            "seconds": (max if shards else sum)(run.seconds for run in runs),
            "planned": sum(run.planned for run in runs) - doubles,
            "stopped": first_stopped.stopped,
            "stop_reason": first_stopped.stop_reason,
            "plan": _joint_plan(runs, lead),
            "charges": {key: usd for run in runs for key, usd in run.charges.items()},
            "tasks": [*{task.name: task for run in runs for task in run.tasks}.values()],
            "variants": [*{(v.name, v.arm): v for run in runs for v in run.variants}.values()],
            "notices": [*dict.fromkeys(notice for run in runs for notice in run.notices)],
            "bets": [*{b.id: b for run in runs for b in run.bets}.values()],
            "trials": trials,
            "search_trials": distinct([t for run, _ in searched for t in run.search_trials]),
            "budget": _whole_budget(runs) if all(run.shard for run in runs) else lead.budget,
        }
    )
    return Joined(merged, sources, bool(shards), [folder for _, folder in searched])


def _missing_shards(runs: Sequence[Run]) -> list[int]:
    """Return the shards that are neither among the runs, nor in one that was merged before."""
    given = [run.shard for run in runs if run.shard]
    wanted = {number for run in runs for number in run.missing_shards}
    if given and not wanted:
        wanted = set(range(1, given[0][1] + 1))
    return sorted(wanted - {number for number, _ in given})


def _joint_plan(runs: Sequence[Run], lead: Run) -> RunPlan | None:
    """Return the shards' plans as one. Separate sweeps have none in common."""
    plans = [run.plan for run in runs if run.plan]
    if len(plans) == len(runs) and all(run.shard for run in runs):
        cells = [cell for plan in plans for cell in plan.cells]
        guides = [result for plan in plans for result in plan.guides]
        return plans[0].model_copy(update={"cells": cells, "guides": guides})
    return lead.plan if len(runs) == 1 or lead.kind == "comparison" else None


def _refuse_other_shards(shards: Sequence[Run]) -> None:
    origins = [
        (run.suite, run.base_commit, run.head_commit, run.selection, run.shard and run.shard[1])
        for run in shards
    ]
    if any(origin != origins[0] for origin in origins):
        raise ConfigError(
            "These shards are of different runs: their suites, commits, options or counts differ.",
            "Merge each run's shards first, and then the merged sweeps.",
        )


def _refuse_several_comparisons(runs: Sequence[Run]) -> None:
    whole = sum(run.kind == "comparison" and not run.shard for run in runs)
    if whole + any(run.kind == "comparison" and run.shard for run in runs) > 1:
        raise ConfigError(
            "Separate comparisons cannot be merged, since the false-alarm rate would not hold.",
            "Continue one of them with `fairtrial run --resume`.",
        )


def _whole_budget(shards: Sequence[Run]) -> Budget:
    """Add up the shards' parts of the trials and the dollars."""
    budgets = [run.budget for run in shards]
    trials = [budget.trials for budget in budgets if budget.trials is not None]
    usd = known_sum(budget.usd for budget in budgets)
    return budgets[0].model_copy(update={"trials": sum(trials) if trials else None, "usd": usd})


def _tell_variants_apart(renamable: Sequence[Run], runs: Sequence[Run]) -> None:
    """Rename variants of one name that differ in model, effort or files."""
    namesakes: dict[str, set[tuple[str | None, str | None, str]]] = defaultdict(set)
    for info in (info for run in runs for info in run.variants if info.arm == "head"):
        namesakes[info.name].add((info.model, info.effort, info.fingerprint[:6]))
    for run in renamable:
        names = {}
        for info in run.variants:
            kinds = namesakes[info.name]
            own = info.model, info.effort, info.fingerprint[:6]
            differing = [own[at] for at in (0, 1) if len({kind[at] for kind in kinds}) > 1]
            if sum(kind[:2] == own[:2] for kind in kinds) > 1:
                differing.append(own[2])
            names[info.name] = "@".join(filter(None, [info.name, *differing]))
            info.name = names[info.name]
        for trial in run.trials:
            trial.variant = names.get(trial.variant, trial.variant)


def _distinct_trials(parts: Sequence[tuple[Run, Path]]) -> tuple[list[Trial], list[Path]]:
    """Return each trial once, with its folder. Separate runs' attempts are numbered on."""
    trials, sources = [], []
    seen: set[object] = set()
    taken: set[object] = set()
    last: Counter[object] = Counter()
    for run, folder in parts:
        alike: Counter[object] = Counter()  # Imported trials can share a starting time.
        numbers: dict[object, int] = {}
        for trial in run.trials:
            cell = trial.key[:3]
            origin = cell, trial.started or run.id, trial.imported_from
            alike[origin] += 1
            identity = origin, alike[origin]
            if identity in seen:
                continue
            seen.add(identity)
            sources.append(folder / trial.dir)
            own_key = trial.key
            if trial.key in taken:
                trial.attempt = last[cell] + 1
            numbers[own_key] = trial.attempt
            trial.replaces = [numbers.get((*cell, each), each) for each in trial.replaces]
            trial.dir = trial_dir(*trial.key)
            last[cell] = max(last[cell], trial.attempt)
            taken.add(trial.key)
            trials.append(trial)
    return trials, sources


def _copy(source: Path, target: Path) -> None:
    try:
        shutil.copytree(source, target, ignore=_links, dirs_exist_ok=True)
    except OSError as error:
        raise ServiceError(
            f"Cannot copy {source} to {target}: {one_line(str(error))}",
            "Free some space or check the folders' permissions.",
        ) from error


def _links(folder: str, names: list[str]) -> list[str]:
    return [name for name in names if Path(folder, name).is_symlink()]
