"""A bisection that allows for noise: which parts must be restored to get the old result back?

Parts go by their numbers, and a probe is the set of them that is restored. With all restored a
trial is usually good, and with none usually bad. Both rates are learned along the way.

Each round weighs three stories about every part: that it is guilty alone, that an earlier part
does the same harm, or that the harm also needs a later part. If one of the last two wins, the
next round looks for that other part.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from math import exp, lgamma, log
from typing import Literal, NamedTuple

Probe = frozenset[int]
Company = Literal["alone", "each", "together"]

SURE = 0.96
MOST_BLANKS = 3
"""A probe is given up once this many more of its trials have had no answer than have had one."""
_PRIORS: dict[Company, float] = {"alone": 0.8, "each": 0.1, "together": 0.1}
_NO_PART = 0.03
"""The prior chance that the difference does not show again."""
_LEAST_INFORMATION = 0.002
"""In nats. A trial that is expected to tell less is not worth its cost."""


class Counts(NamedTuple):
    good: int = 0
    bad: int = 0
    blank: int = 0

    def plus(self, is_good: bool | None) -> "Counts":
        """Return the counts with one more trial. None is one that gave no answer."""
        good, bad, blank = self
        return Counts(good + (is_good is True), bad + (is_good is False), blank + (is_good is None))


@dataclass(frozen=True)
class Problem:
    weights: Sequence[float]
    """How suspect each part is beforehand."""
    restored: Counts
    """The trials that are known with every part restored."""
    untouched: Counts
    """And with none."""


@dataclass(frozen=True)
class Assessment:
    parts: tuple[int, ...]
    """The guilty ones if it is sure. If not, those that cannot be ruled out, likeliest first."""
    is_sure: bool
    confidence: float
    """The chance that these are the guilty parts, or if it is not sure, that they include them."""
    company: Company = "alone"
    probe: Probe | None = None
    """What to try next. None if it is sure, or no trial could tell more."""


class _Story(NamedTuple):
    place: int
    """Among the round's candidates."""
    company: Company


class _Case(NamedTuple):
    story: _Story
    other: int | None
    """The place of the story's other part. None is any that no probe has singled out."""
    prior: float


def assess(
    problem: Problem, results: Mapping[Probe, Counts], barred: Collection[Probe] = ()
) -> Assessment:
    """Return what the results show, and the next probe, which is never one of `barred`."""
    barred = {*barred, *(probe for probe, counts in results.items() if _is_mute(counts))}
    candidates, fixed = tuple(range(len(problem.weights))), Probe()
    found: list[int] = []
    confidence = 1.0
    company: Company = "alone"
    while len(candidates) > 1:
        this = _Round(problem, candidates, fixed, results)
        story, chance = max(this.stories.items(), key=lambda each: each[1])
        if chance < SURE:
            left, share = this.not_ruled_out()
            return Assessment((*found, *left), False, confidence * share, probe=this.probe(barred))
        confidence *= chance
        found.append(candidates[story.place])
        earlier, later = candidates[: story.place], candidates[story.place + 1 :]
        if story.company == "alone":
            candidates = ()
        elif story.company == "each":
            candidates, fixed = earlier, fixed | {found[-1]}
            company = "each" if company == "alone" else company
        else:
            candidates, fixed, company = later, fixed.union(earlier), "together"
    return Assessment(tuple(sorted([*found, *candidates])), True, confidence, company)


def favouring(weights: Sequence[float], aimed: Collection[int]) -> list[float]:
    """Return weights that give the aimed parts at least half of all suspicion."""
    extra = sum(weights) / len(aimed) if aimed else 0
    return [weight + extra * (part in aimed) for part, weight in enumerate(weights)]


def _is_mute(counts: Counts) -> bool:
    return counts.blank >= MOST_BLANKS + counts.good + counts.bad


class _Round:
    """The search among `candidates`, while the parts in `fixed` are restored and no others."""

    def __init__(
        self,
        problem: Problem,
        candidates: tuple[int, ...],
        fixed: Probe,
        results: Mapping[Probe, Counts],
    ) -> None:
        self._problem = problem
        self._candidates = candidates
        self._fixed = fixed
        self._results = {probe: each for probe, each in results.items() if self._is_own(probe)}
        self._seen = Counts(*map(sum, zip(*self._results.values(), strict=True)))
        self._cases = _cases(len(candidates), self._singled_out())
        self._chances = self._posterior()
        self.stories: dict[_Story, float] = defaultdict(float)
        """Each with its chance. What they leave of 1 is the chance that no part matters."""
        for case, chance in zip(self._cases, self._chances, strict=True):
            self.stories[case.story] += chance

    def not_ruled_out(self) -> tuple[list[int], float]:
        """Return the parts of the likeliest stories, and the chance that these stories have."""
        parts: dict[int, None] = {}
        share = 0.0
        for story, chance in sorted(self.stories.items(), key=lambda each: -each[1]):
            others = {
                "alone": (),
                "each": self._candidates[: story.place],
                "together": self._candidates[story.place + 1 :],
            }
            parts |= dict.fromkeys([self._candidates[story.place], *others[story.company]])
            share += chance
            if share >= SURE:
                break
        return list(parts), share

    def probe(self, barred: Collection[Probe]) -> Probe | None:
        """Return the probe whose result is expected to tell the most."""
        total = sum(self._chances)
        rates = [_rate(each) for each in (self._problem.restored, self._problem.untouched)]
        rates.append(_rate(self._seen))

        def information(repairs: float) -> float:
            cases = list(zip((repairs, total - repairs, 1 - total), rates, strict=True))
            good = sum(chance * rate for chance, rate in cases)
            return _entropy(good) - sum(chance * _entropy(rate) for chance, rate in cases)

        options = [(information(chance), parts) for chance, parts in self._options()]
        for worth, parts in sorted(options, key=lambda each: -each[0]):
            if worth > _LEAST_INFORMATION and (probe := self._fixed.union(parts)) not in barred:
                return probe
        return None

    def _is_own(self, probe: Probe) -> bool:
        """Tell whether a probe restores one candidate, all but one, or the first few.

        The stories say too little of any other, such as a later round's.
        """
        own = probe.intersection(self._candidates)
        is_start = own.issuperset(self._candidates[: len(own)])
        fits = is_start or len(own) in (1, len(self._candidates) - 1)
        return fits and probe - own == self._fixed

    def _singled_out(self) -> frozenset[int]:
        """Return the places of the parts that were restored alone, or alone not restored."""
        places: set[int] = set()
        for probe in self._results:
            inside = [part in probe for part in self._candidates]
            places.update(inside.index(side) for side in (True, False) if inside.count(side) == 1)
        return frozenset(places)

    def _repairs(self, probe: Probe) -> list[bool]:
        """Tell for each case whether a probe brings the old result back."""
        inside = [part in probe for part in self._candidates]
        has_most = sum(inside) > 1
        has_all_but_one = has_most and sum(inside) == len(inside) - 1
        found = []
        for (place, company), other, _ in self._cases:
            if company == "each":
                found.append(inside[place] and (has_most if other is None else inside[other]))
            elif company == "together" and not inside[place]:
                found.append(has_all_but_one if other is None else inside[other])
            else:
                found.append(inside[place])
        return found

    def _options(self) -> Iterator[tuple[float, Sequence[int]]]:
        """Yield sets to restore, each with the chance that this brings the old result back."""
        candidates = self._candidates
        by_place = [0.0] * len(candidates)
        for story, chance in self.stories.items():
            by_place[story.place] += chance
        leader = by_place.index(max(by_place))
        for parts in ([candidates[leader]], [*candidates[:leader], *candidates[leader + 1 :]]):
            repairs = self._repairs(frozenset(parts))
            yield sum(c for c, does in zip(self._chances, repairs, strict=True) if does), parts
        doubts_the_drop = sum(by_place) < SURE  # Only then are the two ends worth another look.
        for count, chance in enumerate(accumulate(by_place, initial=0)):
            if doubts_the_drop or 0 < count < len(candidates):
                yield chance, candidates[:count]

    def _posterior(self) -> list[float]:
        """Return each case's chance."""
        problem, candidates = self._problem, self._candidates
        repaired = [(0, 0)] * len(self._cases)
        for probe, counts in self._results.items():
            repaired = [
                (so_far[0] + counts.good, so_far[1] + counts.bad) if does else so_far
                for so_far, does in zip(repaired, self._repairs(probe), strict=True)
            ]
        good, bad, _ = self._seen
        fits = {
            (g, b): _fit(problem.restored, g, b) + _fit(problem.untouched, good - g, bad - b)
            for g, b in set(repaired)
        }
        without_a_part = _fit(Counts(), good, bad)
        best = max(without_a_part, *fits.values())
        priors = [
            problem.weights[candidates[case.story.place]] * case.prior for case in self._cases
        ]
        shares = [
            prior * exp(fits[key] - best) for prior, key in zip(priors, repaired, strict=True)
        ]
        total = sum(shares) + _NO_PART * sum(priors) * exp(without_a_part - best)
        return [share / total for share in shares]


@lru_cache(maxsize=256)
def _cases(count: int, singled_out: frozenset[int]) -> list[_Case]:
    cases = []
    for place in range(count):
        cases.append(_Case(_Story(place, "alone"), None, _PRIORS["alone"]))
        sides = {
            _Story(place, "each"): range(place),
            _Story(place, "together"): range(place + 1, count),
        }
        for story, others in sides.items():
            named = sorted(other for other in singled_out if other in others)
            share = _PRIORS[story.company] / max(len(others), 1)
            cases += [_Case(story, other, share) for other in named]
            if len(others) > len(named):
                cases.append(_Case(story, None, share * (len(others) - len(named))))
    return cases


@lru_cache(maxsize=16384)
def _fit(known: Counts, good: int, bad: int) -> float:
    """Return the log chance of some results, at a rate of which only `known` tells."""
    a, b = known.good + 0.5, known.bad + 0.5
    return _log_beta(a + good, b + bad) - _log_beta(a, b)


def _log_beta(a: float, b: float) -> float:
    return lgamma(a) + lgamma(b) - lgamma(a + b)


def _rate(counts: Counts) -> float:
    return (counts.good + 0.5) / (counts.good + counts.bad + 1)


def _entropy(chance: float) -> float:
    return -chance * log(chance) - (1 - chance) * log(1 - chance)
