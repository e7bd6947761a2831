"""How often blame and ablation find the right parts, and in how many agent runs.

    python -m benchmarks.blame

Exits with 1 if a target is missed.
"""

from collections.abc import Callable
from functools import partial
from random import Random
from statistics import fmean
from typing import NamedTuple

import click

from benchmarks.blame.simulation import Result, ablate, blame

CLEAN, NOISY, UPHELD = (0.99, 0.01), (0.8, 0.13), (0.99, 0.1)
MOST_WRONG = 0.05


class Case(NamedTuple):
    play: Callable[[Random], Result]
    least_right: float | None = None
    most_runs: float | None = None


GROUPS = "20 sections, 3 hold up a rule: 0.99 to 0.1"
ALONE = "The same, removing each alone"
CASES = {
    "16 hunks, one guilty: 0.99 to 0.01": Case(partial(blame, hunks=16, rates=CLEAN), 0.95, 10),
    "16 hunks, one guilty: 0.8 to 0.13": Case(partial(blame, hunks=16, rates=NOISY), 0.9, 22),
    "The same, with a rule that points at another": Case(
        partial(blame, hunks=16, rates=NOISY, misled=True)
    ),
    "16 hunks, two that each break it": Case(partial(blame, hunks=16, rates=CLEAN, guilty=2)),
    "16 hunks, two that break it together": Case(
        partial(blame, hunks=16, rates=CLEAN, guilty=2, harms=all)
    ),
    "500 hunks, one guilty": Case(partial(blame, hunks=500, rates=CLEAN)),
    GROUPS: Case(partial(ablate, sections=20, needed=3, rates=UPHELD), 0.9),
    ALONE: Case(partial(ablate, sections=20, needed=3, rates=UPHELD, alone=True)),
    "20 idle sections, a task at 0.5": Case(
        partial(ablate, sections=20, needed=0, rates=(0.5, 0.5))
    ),
}


@click.command(help=__doc__)
@click.option("--cases", type=click.IntRange(1), default=1000, help="Per row with a target.")
@click.option("--others", type=click.IntRange(1), default=200, help="Per other row.")
@click.option("--seed", default="1")
def main(cases: int, others: int, seed: str) -> None:
    print("| Case | Right | A wrong part named | Mean runs |\n|---|--:|--:|--:|")
    missed, runs = [], {}
    for name, case in CASES.items():
        size = cases if case.least_right or name == ALONE else others
        results = [case.play(Random(f"{seed} {name} {number}")) for number in range(size)]
        right, wrong, runs[name] = map(fmean, zip(*results, strict=True))
        print(f"| {name} | {right:.1%} | {wrong:.1%} | {runs[name]:.1f} |", flush=True)
        too_dear = case.most_runs is not None and runs[name] > case.most_runs
        if case.least_right and (right < case.least_right or wrong > MOST_WRONG or too_dear):
            missed.append(name)
    if runs[GROUPS] > runs[ALONE] / 2:
        missed.append("half the runs of removing each alone")
    if missed:
        raise SystemExit(f"Targets missed: {'; '.join(missed)}.")


if __name__ == "__main__":
    main()
