"""Simulated agents, whose trials the product's own searches ask for."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from random import Random
from typing import NamedTuple

from fairtrial.search.ablation import Ablation
from fairtrial.search.bisection import Counts, Probe, Problem, assess, favouring
from fairtrial.search.slots import Outcome, Slot
from fairtrial.search.subjects import Subject

MOST_RUNS = 60
BOUND = 0.3
ERROR_RATE = 0.05
ALARM_LEAD = 4
"""The base's lead in passes at which a comparison raises its alarm, at the earliest."""


class Result(NamedTuple):
    right: bool
    wrong: bool
    """It said for sure of an innocent part that it matters."""
    runs: int


def blame(
    random: Random,
    hunks: int,
    rates: tuple[float, float],
    guilty: int = 1,
    harms: Callable[[Iterable[bool]], bool] = any,
    misled: bool = False,
) -> Result:
    """Search a change. The search is told no rates: only the pairs that raised the alarm.

    If it is `misled`, the broken rule's `source` names an innocent hunk.
    """
    culprits = sorted(random.sample(range(hunks), guilty))
    base = head = Counts()
    while base.good - head.good < ALARM_LEAD:
        base, head = base.plus(random.random() < rates[0]), head.plus(random.random() < rates[1])
    aimed = [random.choice(sorted({*range(hunks)} - {*culprits}))] if misled else []
    problem = Problem(favouring([1] * hunks, aimed), base, head)
    results: dict[Probe, Counts] = defaultdict(Counts)
    found, runs = assess(problem, results), 0
    while found.probe is not None and runs < MOST_RUNS:
        is_harmed = harms(part not in found.probe for part in culprits)
        results[found.probe] = results[found.probe].plus(random.random() < rates[is_harmed])
        found, runs = assess(problem, results), runs + 1
    is_wrong = found.is_sure and not set(found.parts) <= set(culprits)
    return Result(found.is_sure and list(found.parts) == culprits, is_wrong, runs)


def ablate(
    random: Random, sections: int, needed: int, rates: tuple[float, float], *, alone: bool = False
) -> Result:
    """Search a set-up in which each needed section holds up a rule. No rule names its section.

    `alone` removes one section at a time, with the same tests and error rate, and with the
    trials of the whole set-up shared among them.
    """
    upheld = {f"rule:{part}": part for part in random.sample(range(sections), needed)}
    groups = [[part] for part in range(sections)] if alone else [list(range(sections))]
    ran: dict[Slot, Outcome] = {}
    found: set[int] = set()
    for group in groups:
        search = Ablation([Subject()] * len(group), ["task"], BOUND, ERROR_RATE / len(groups))
        for wanted in search.steps():
            for slot in wanted:
                real = slot._replace(without=frozenset(group[at] for at in slot.without))
                if real not in ran:
                    ran[real] = _trial(random, upheld, real, rates)
                search.outcomes[slot] = ran[real]
        found |= {group[at] for each in search.confirmed for at in each.parts}
    return Result(found >= set(upheld.values()), not found <= set(upheld.values()), len(ran))


def _trial(
    random: Random, upheld: Mapping[str, int], slot: Slot, rates: tuple[float, float]
) -> Outcome:
    chances = {rule: rates[part in slot.without] for rule, part in upheld.items()}
    chances = chances or {"reward": rates[0]}
    return Outcome({name: float(random.random() < chance) for name, chance in chances.items()})
