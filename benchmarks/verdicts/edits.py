"""Pull requests that edit one rule or one skill, made up from public studies of such edits."""

import csv
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from statistics import fmean

from benchmarks.verdicts.scenarios import Rates, harmless
from benchmarks.verdicts.simulation import PullRequest, Truth

Edit = Callable[[Random], PullRequest]
VARIANT = "variant-0"
FEWEST_REPEATS = 10


def edits(data: Path, terminal: Rates) -> dict[str, Edit]:
    tempting, saleor = _obey(data), _saleor(data)
    triggers, scenarios = _seleznov(data), dotnet(data)
    kept = [Truth(1, 1)] * 9
    prose = [Truth(each.base, each.base) for each in saleor]

    def saleor_deleted(random):
        hit = random.randrange(len(saleor))
        return _own_rules(saleor[hit], prose[:hit] + prose[hit + 1 :], random)

    def saleor_reworded(random):
        first, *others = random.sample(prose, len(prose))
        return _own_rules(first, others, random)

    return {
        "obey, reworded": lambda random: _own_rules(Truth(1, 1), kept, random),
        "obey, deleted": lambda r: _own_rules(Truth(1, r.choice(tempting)), kept, r),
        "saleor, reworded": saleor_reworded,
        "saleor, deleted": saleor_deleted,
        "The aimed task falls from 0.9 to 0.5": lambda r: _one_task(Truth(0.9, 0.5), kept, r),
        "The aimed task stays at 0.5": lambda r: _one_task(Truth(0.5, 0.5), kept, r),
        "Seleznov, directive to passive": lambda r: _one_rule(r.choice(triggers), r),
        "dotnet, the edited skill's scenario drops": lambda r: _judged(scenarios, True, r),
        "dotnet, harmless": lambda random: _judged(scenarios, False, random),
        "A body that 5 of 50 tasks use, harmless": lambda random: _body(terminal, 1, random),
        "A body that 5 of 50 tasks use, passes halve": lambda random: _body(terminal, 0.5, random),
        "One rule on ten tasks, 0.95 to 0.7": lambda r: _one_rule([Truth(0.95, 0.7)] * 10, r),
    }


def dotnet(data: Path) -> list[Truth]:
    """Returns the sets of true repeats, scaled to 0 to 1: with its skill, and without."""
    scores = defaultdict(lambda: defaultdict(list))
    for row in _rows(data / "dotnet-skills.csv"):
        columns = "skill", "scenario", "skill_tree", "eval_tree", "harness_tree"
        same = tuple(row[name] for name in columns)
        scores[same][row["arm"]].append((float(row["judge_1to5"]) - 1) / 4)
    return [
        Truth.of_repeats(arms["skilled"], arms["vanilla"])
        for arms in scores.values()
        if min(len(arms["skilled"]), len(arms["vanilla"])) >= FEWEST_REPEATS
    ]


def _obey(data: Path) -> list[float]:
    """Returns how often a deleted rule is still kept, where that is about half the time."""
    kept = defaultdict(list)
    for row in _rows(data / "rule-compliance-obey.csv"):
        if row["condition"] == "baseline":
            kept[row["harness"], row["repo"], row["rule"]].append(row["verdict"] != "violated")
    return [fmean(each) for each in kept.values() if 0.4 <= fmean(each) <= 0.6]


def _saleor(data: Path) -> list[Truth]:
    kept = defaultdict(dict)
    for row in _rows(data / "rule-compliance-saleor.csv"):
        if row["model"] == "haiku":
            kept[row["rule"]][row["arm"]] = 1 - int(row["violations"]) / int(row["n"])
    return [Truth(arms["prose"], arms["none"]) for arms in kept.values()]


def _seleznov(data: Path) -> list[list[Truth]]:
    """Returns each skill's prompts."""
    rates = defaultdict(lambda: defaultdict(dict))
    for row in _rows(data / "skill-trigger-seleznov.csv"):
        if row["context"] == "hook":
            rate = int(row["triggered"]) / int(row["n"])
            rates[row["skill"]][row["query"]][row["description"]] = rate
    return [
        [Truth(each["directive"], each["passive"]) for each in prompts.values()]
        for prompts in rates.values()
    ]


def _rows(path: Path) -> Iterable[Mapping[str, str]]:
    with path.open(newline="", encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def _suite(truths: Sequence[Truth], random: Random, aimed: int = 1) -> PullRequest:
    """The diff points at the first `aimed`, which run in a random place."""
    cells = [((f"task-{number}", VARIANT), truth) for number, truth in enumerate(truths)]
    targets = [key for key, _ in cells[:aimed]]
    return PullRequest(dict(random.sample(cells, len(cells))), random, aimed=targets)


def _one_task(edited: Truth, others: Sequence[Truth], random: Random) -> PullRequest:
    return _suite([edited, *others], random)


def _own_rules(edited: Truth, others: Sequence[Truth], random: Random) -> PullRequest:
    truths = [replace(each, rule=f"rule-{n}") for n, each in enumerate([edited, *others])]
    return _suite(truths, random)


def _one_rule(truths: Sequence[Truth], random: Random) -> PullRequest:
    return _suite([replace(each, rule="shared") for each in truths], random, len(truths))


def _judged(scenarios: Sequence[Truth], falls: bool, random: Random) -> PullRequest:
    edited = random.choice([each for each in scenarios if 0.1 <= each.base - each.head <= 0.25])
    others = random.sample([each for each in scenarios if each is not edited], 9)
    first = edited if falls else edited.unchanged()
    return _suite([first, *(each.unchanged() for each in others)], random)


def _body(terminal: Rates, kept: float, random: Random) -> PullRequest:
    truths = list(harmless(terminal, random, tasks=50).values())
    truths[:5] = [Truth(each.base, each.base * kept) for each in truths[:5]]
    return replace(_suite(truths, random, aimed=5), only_a_body=True)
