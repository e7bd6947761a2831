"""Pull requests made up from the per-task pass rates of real agents."""

import csv
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random
from statistics import fmean

from benchmarks.verdicts.simulation import Truth

STRONG, WEAK = "orchestrator_claude-4.1-opus", "orchestrator_qwen-3-coder-480B"
RELIABLE = 0.8
FEWEST_ATTEMPTS = 3

Rates = dict[str, dict[str, float]]
"""By configuration and task."""
Truths = dict[tuple[str, str], Truth]
Scenario = Callable[[Random], Truths]


def read_rates(path: Path) -> Rates:
    """From the columns config, task and score. An empty score is no result, and not a zero."""
    scores: dict[tuple[str, str], list[float]] = defaultdict(list)
    with path.open(newline="") as stream:
        for row in csv.DictReader(stream):
            if row["score"]:
                scores[row["config"], row["task"]].append(float(row["score"]))
    rates: Rates = defaultdict(dict)
    for (config, task), values in sorted(scores.items()):
        if len(values) >= FEWEST_ATTEMPTS:
            rates[config][task] = fmean(values)
    return rates


def scenarios(terminal: Rates, tau: Rates, repeats: Sequence[Truth]) -> dict[str, Scenario]:
    return {
        "Harmless change": lambda random: harmless(terminal, random),
        "One reliable task breaks": lambda random: one_falls(terminal, random),
        "Weaker model": lambda random: weaker_model(terminal, random),
        "tau-bench: harmless": lambda random: harmless(tau, random),
        "tau-bench: one task breaks": lambda random: one_falls(tau, random),
        "One task from 0.9 to 0.5": lambda random: one_falls(terminal, random, to=Truth(0.9, 0.5)),
        "Judge scores: harmless": lambda random: judged(repeats, random, drop=0),
        "One judge score falls by 0.15": lambda random: judged(repeats, random, drop=0.15),
        "50 tasks: harmless": lambda random: harmless(terminal, random, tasks=50),
        "50 tasks: one breaks": lambda random: one_falls(terminal, random, tasks=50),
        "3 variants: harmless": lambda random: harmless(terminal, random, variants=3),
        "3 variants: one task breaks in one": lambda r: one_falls(terminal, r, variants=3),
    }


def harmless(rates: Rates, random: Random, tasks: int = 10, variants: int = 1) -> Truths:
    """Each variant is a random configuration, on random tasks that it passed at least once."""
    truths = {}
    for variant in range(variants):
        passed = [rate for rate in rates[random.choice(sorted(rates))].values() if rate]
        drawn = random.sample if len(passed) >= tasks else random.choices
        for task, rate in enumerate(drawn(passed, k=tasks)):
            truths[f"task-{task}", f"variant-{variant}"] = Truth(rate, rate)
    return truths


def one_falls(rates: Rates, random: Random, to: Truth | None = None, **size: int) -> Truths:
    while True:
        truths = harmless(rates, random, **size)
        if reliable := [key for key, truth in truths.items() if truth.base >= RELIABLE]:
            key = random.choice(reliable)
            return truths | {key: to or Truth(truths[key].base, 0)}


def weaker_model(rates: Rates, random: Random) -> Truths:
    passed = [task for task, rate in rates[STRONG].items() if rate and task in rates[WEAK]]
    return {
        (task, "variant"): Truth(rates[STRONG][task], rates[WEAK][task])
        for task in random.sample(passed, 10)
    }


def judged(repeats: Sequence[Truth], random: Random, drop: float) -> Truths:
    """Ten tasks draw from real repeats of a judge's score, and one of them is shifted down."""
    truths = [each.unchanged() for each in random.sample(repeats, 10)]
    hit = random.randrange(10)
    scores = truths[hit].repeats["base"]
    truths[hit] = Truth.of_repeats(scores, [max(score - drop, 0) for score in scores])
    return {(f"task-{task}", "variant"): truth for task, truth in enumerate(truths)}
