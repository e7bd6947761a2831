"""How far a run that found nothing has looked: the drops that it rules out, and could miss."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from math import comb, sqrt

from fairtrial.guards.text import counted
from fairtrial.records.change import RuledOut
from fairtrial.records.metrics import metric_named
from fairtrial.verdict.metrics import mean, pass_or_fail
from fairtrial.verdict.tally import Tally

DOUBT = 0.1
DEVIATIONS = 1.2816
"""The normal distribution's bound for that doubt."""
USUAL_SPREAD = 0.14
"""Between repeats of a judge's score, a little above that in dotnet/skills' public results."""
_HALVINGS = 20
_MOST_COUNTED = 500


def ruled_out(tallies: Iterable[Tally]) -> Iterator[RuledOut]:
    """Yield, for each aimed question, how far the head could still be below the base."""
    groups: dict[tuple[str, str, str | None], list[Tally]] = defaultdict(list)
    for tally in tallies:
        for metric in filter(tally.is_aimed, tally.metrics):
            spec = metric_named(metric)
            if not spec.is_amount:
                task = None if spec.rule else tally.cell.task
                groups[tally.cell.variant, metric, task].append(tally)
    for (variant, metric, task), group in groups.items():
        spec = metric_named(metric)
        head = [value for each in group for value in each.figures(metric, "head")]
        base = [v for each in group for v in each.recalled(metric) + each.figures(metric, "base")]
        if base and head:
            counts = spec.counts_passes and pass_or_fail(base + head)
            floor = lowest_rate(head) if counts else lowest_mean(head)
            yield RuledOut(
                variant=variant,
                metric="rule" if spec.rule else metric,
                task=task,
                rule=spec.rule,
                head=mean(head),
                head_n=len(head),
                floor=floor,
                drop=max(mean(base) - floor, 0),
            )


def lowest_rate(outcomes: Sequence[float]) -> float:
    """Return the pass rate below which so many passes are unlikely: Clopper and Pearson's bound."""
    outcomes = outcomes[-_MOST_COUNTED:]
    tries, passes = len(outcomes), int(sum(outcomes))
    low, high = 0.0, 1.0
    for _ in range(_HALVINGS):
        rate = (low + high) / 2
        as_many = sum(
            comb(tries, count) * rate**count * (1 - rate) ** (tries - count)
            for count in range(passes, tries + 1)
        )
        low, high = (rate, high) if as_many < DOUBT else (low, rate)
    return low


def lowest_mean(values: Sequence[float]) -> float:
    """Return a normal bound on a mean. The usual spread counts as two more attempts."""
    middle = mean(values)
    squares = sum((value - middle) ** 2 for value in values) + 2 * USUAL_SPREAD**2
    return max(middle - DEVIATIONS * sqrt(squares / (len(values) + 1) / len(values)), 0)


def could_have_missed(tallies: Sequence[Tally], min_drop: float) -> str:
    """Say what the run was too small to see, outside the aimed questions."""
    checked = [tally for tally in tallies if "reward" in tally.metrics]
    sentences = []
    if screened := [tally for tally in checked if not tally.is_aimed("reward")]:
        fewest = min(len(tally.figures("reward", "head")) for tally in screened)
        sentences.append(
            f"Some tasks ran only {'once' if fewest == 1 else f'{fewest} times'} with this change. "
            f"If one now fails half the time, there is a {max(0.5**fewest, 0.01):.0%} chance "
            "that this run did not see it fail."
        )
    rewards = (tally.recalled("reward") + tally.figures("reward", "base") for tally in checked)
    if failing := sum(bool(values) and mean(values) < 0.5 for values in rewards):
        sentences.append(f"The base mostly fails {counted(failing, 'task')}, where no drop shows.")
    if any(not metric_named(m).counts_passes for tally in tallies for m in tally.metrics):
        sentences.append(
            f"Changes under {min_drop:.2f}, or within the spread between attempts, go unseen."
        )
    return " ".join(sentences)
