"""Finds the parts of a set-up that matter, by removing them in groups.

Each pass removes all the parts that are still in doubt. If no result moves, they had no effect,
and were tested as a whole. If one moves, a bisection finds the part, fresh pairs confirm it, and
the next pass leaves that part in.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from fairtrial.records.metrics import RULE
from fairtrial.search import differences
from fairtrial.search.bisection import Assessment, Counts, Probe, Problem, assess, favouring
from fairtrial.search.slots import Outcome, Slot, Steps, side_by_side
from fairtrial.search.subjects import Doubt, Subject
from fairtrial.verdict.metrics import mean

SCREENING = 3
"""Each task's first trials, with everything and with nothing in doubt."""
INTACT = "intact"
"""The stage of the trials that each pass holds its own against."""
_PATIENCE = 3
"""A noisy task gets this many times the trials of one that always passes."""
_MOST_PAIRS = 20
_MOST_AT_ONCE = 4
_MOST_FAILURES = 2
_FIRST_SHARE = 0.7
"""Of the error rate. Each later pass has this share of what is left."""
_HOPELESS = 0.05
"""The wealth at which a confirmation is given up."""


@dataclass(frozen=True)
class Difference:
    """One measure on one task, with some parts and without them."""

    task: str
    measure: str
    kept: Sequence[float]
    removed: Sequence[float]

    @property
    def is_drop(self) -> bool:
        return mean(self.removed) < mean(self.kept)

    def is_as_kept(self, value: float) -> bool:
        """Tell whether a figure is nearer to those with the parts than to those without."""
        return (value > (mean(self.kept) + mean(self.removed)) / 2) == self.is_drop

    def counts(self, values: Sequence[float]) -> Counts:
        good = sum(map(self.is_as_kept, values))
        return Counts(good, len(values) - good)


class Confirmed(NamedTuple):
    parts: tuple[int, ...]
    """Several, if the result moves only when all of them are gone."""
    difference: Difference
    """Of the fresh pairs alone."""


@dataclass
class Ablation:
    """Run `steps`, and put each slot's outcome into `outcomes`. The findings grow as it goes."""

    subjects: Sequence[Subject]
    tasks: Sequence[str]
    bound: float
    """The largest effect that "no effect" should leave possible."""
    error_rate: float
    """The most often that any part at all is wrongly called needed or harmful."""
    outcomes: dict[Slot, Outcome] = field(default_factory=dict)
    confirmed: list[Confirmed] = field(default_factory=list)
    untested: dict[int, Doubt] = field(default_factory=dict)
    spare: frozenset[int] = frozenset()
    """The parts that were removed together, with no effect."""
    comparisons: list[Difference] = field(default_factory=list)
    """What that rests on."""

    def screening(self) -> list[Slot]:
        """Return the first slots, which no result decides, so that shards can share them."""
        return self._rounds(self.tasks, self._in_doubt(), 0, range(SCREENING))

    def steps(self) -> Steps[None]:
        if not (screened := self._in_doubt()):
            return
        yield self.screening()
        self._note_unmet()
        failures: Counter[tuple[str, str]] = Counter()
        for number in count():
            removed = self._in_doubt() if number else screened
            if not removed:
                return
            unproven = self._unproven()
            is_final = removed == self._in_doubt() and not unproven
            compared = yield from self._remove(removed, number, may_go_on=is_final)
            if suspects := _suspects(compared):
                yield from self._trace(suspects, removed, number, failures)
                continue
            self.untested |= unproven
            measured = {each.measure for each in compared}
            for part in self._in_doubt():
                if self.subjects[part].unmet_rules(measured):
                    self.untested[part] = "rule-unmet"
            if removed == self._in_doubt():
                self._clear(removed, compared)
                return

    def _in_doubt(self) -> frozenset[int]:
        settled = {part for each in self.confirmed for part in each.parts}.union(self.untested)
        return frozenset(range(len(self.subjects))) - settled

    def _screened(self) -> dict[str, list[Outcome]]:
        """Return each task's first outcomes with every part."""
        return {
            task: [self.outcomes[Slot(task, frozenset(), INTACT, n)] for n in range(SCREENING)]
            for task in self.tasks
        }

    def _note_unmet(self) -> None:
        seen = [each for outcomes in self._screened().values() for each in outcomes]
        for part in self._in_doubt():
            if doubt := self.subjects[part].why_unmet(seen):
                self.untested[part] = doubt

    def _unproven(self) -> dict[int, Doubt]:
        """Return the parts that may yet show an effect, and that can never be called spare."""
        seen = list(self._screened().values())
        doubts = {part: self.subjects[part].why_unproven(seen) for part in self._in_doubt()}
        return {part: doubt for part, doubt in doubts.items() if doubt}

    def _clear(self, removed: frozenset[int], compared: list[Difference]) -> None:
        """Call the removed parts spare, unless no result could have dropped."""
        if not any(any(each.kept) for each in compared):
            self.untested |= dict.fromkeys(removed, "nothing-passes")
            return
        self.spare, self.comparisons = removed, compared

    def _rounds(
        self, tasks: Sequence[str], removed: frozenset[int], number: int, rounds: Sequence[int]
    ) -> list[Slot]:
        arms = [(frozenset[int](), INTACT), (removed, f"remove-{number}")]
        return [Slot(task, *arm, n) for n in rounds for task in tasks for arm in arms]

    def _remove(
        self, removed: frozenset[int], number: int, *, may_go_on: bool
    ) -> Steps[list[Difference]]:
        """Try every task without some parts, until a result moves or all are within the bound."""
        yield self._rounds(self.tasks, removed, number, range(SCREENING))
        compared = {task: self._compare(task, removed, number, SCREENING) for task in self.tasks}
        most = _PATIENCE * differences.trials_for_bound(self.bound)
        for done in range(SCREENING, most if may_go_on else 0):
            unsure = [task for task, found in compared.items() if any(map(self._is_open, found))]
            if not unsure or _suspects([each for found in compared.values() for each in found]):
                break
            yield self._rounds(unsure, removed, number, [done])
            compared |= {task: self._compare(task, removed, number, done + 1) for task in unsure}
        return [each for found in compared.values() for each in found]

    def _is_open(self, difference: Difference) -> bool:
        return differences.largest_effect(difference.kept, difference.removed) > self.bound

    def _compare(
        self, task: str, removed: frozenset[int], number: int, rounds: int
    ) -> list[Difference]:
        """Compare each measure that at least half of the task's trials have, in both arms."""
        figures: dict[str, tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))
        for slot in self._rounds([task], removed, number, range(rounds)):
            for measure, value in self.outcomes[slot].figures.items():
                figures[measure][bool(slot.without)].append(value)
        return [
            Difference(task, measure, *arms)
            for measure, arms in sorted(figures.items())
            if 2 * min(map(len, arms)) >= rounds
        ]

    def _trace(
        self,
        suspects: list[Difference],
        removed: frozenset[int],
        number: int,
        failures: Counter[tuple[str, str]],
    ) -> Steps[None]:
        """Find and confirm the parts behind some differences."""
        parts = sorted(removed)
        found = yield from side_by_side(self._bisect(each, parts, number) for each in suspects)
        claims: dict[tuple[int, ...], Difference] = {}
        for suspect, each in zip(suspects, found, strict=True):
            for group in _groups(each, parts):
                claims.setdefault(group, suspect)
        rate = self.error_rate * _FIRST_SHARE * (1 - _FIRST_SHARE) ** number / max(len(claims), 1)
        yield from side_by_side(self._confirm(*claim, number, rate) for claim in claims.items())
        settled = {part for each in self.confirmed for part in each.parts} & removed
        for suspect, each in zip(suspects, found, strict=True):
            left = {parts[place] for place in each.parts}
            key = suspect.task, suspect.measure
            failures[key] += not left & settled
            if failures[key] >= _MOST_FAILURES:
                self.untested |= dict.fromkeys(left - settled, "untraced")

    def _bisect(self, suspect: Difference, parts: list[int], number: int) -> Steps[Assessment]:
        aimed = [at for at, p in enumerate(parts) if suspect.measure in self.subjects[p].measures]
        problem = Problem(
            favouring([1.0] * len(parts), aimed),
            suspect.counts(suspect.kept),
            suspect.counts(suspect.removed),
        )
        results: dict[Probe, Counts] = defaultdict(Counts)
        for _ in range(10 + 5 * len(parts).bit_length()):
            if (probe := assess(problem, results).probe) is None:
                break
            without = frozenset(part for at, part in enumerate(parts) if at not in probe)
            slot = Slot(suspect.task, without, f"search-{number}", sum(results[probe]))
            yield [slot]
            value = self.outcomes[slot].figures.get(suspect.measure)
            results[probe] = results[probe].plus(
                None if value is None else suspect.is_as_kept(value)
            )
        return assess(problem, results)

    def _confirm(
        self, group: tuple[int, ...], suspect: Difference, number: int, rate: float
    ) -> Steps[None]:
        """Bet on fresh pairs, with everything and without the group. A blank counts against."""
        kept: list[float] = []
        removed: list[float] = []
        outcomes = []
        for pair in range(_MOST_PAIRS):
            arms = frozenset[int](), frozenset(group)
            slots = [Slot(suspect.task, arm, f"confirm-{number}", pair) for arm in arms]
            yield slots
            one, other = (self.outcomes[slot].figures.get(suspect.measure) for slot in slots)
            kept += [] if one is None else [one]
            removed += [] if other is None else [other]
            holds = one is not None and suspect.is_as_kept(one)
            outcomes.append(holds - (other is None or suspect.is_as_kept(other)))
            wealth = differences.wealth(outcomes)
            if wealth >= 1 / rate:
                shown = Difference(suspect.task, suspect.measure, kept, removed)
                self.confirmed.append(Confirmed(group, shown))
            if not _HOPELESS < wealth < 1 / rate:
                return


def _suspects(compared: Sequence[Difference]) -> list[Difference]:
    """Return the clearest differences, and of each rule only the clearest."""
    sizes = [(differences.least_effect(each.kept, each.removed), each) for each in compared]
    distinct: dict[tuple[str, str], Difference] = {}
    for size, each in sorted(sizes, key=lambda sized: -sized[0]):
        if size > 0:
            task = "" if each.measure.startswith(RULE) else each.task
            distinct.setdefault((task, each.measure), each)
    return list(distinct.values())[:_MOST_AT_ONCE]


def _groups(found: Assessment, parts: Sequence[int]) -> Iterator[tuple[int, ...]]:
    """Yield the sets of parts whose removal should move the result."""
    guilty = tuple(parts[place] for place in found.parts) if found.is_sure else ()
    if found.company == "together":
        yield guilty
    else:
        yield from ((part,) for part in guilty)
