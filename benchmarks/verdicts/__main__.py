"""Alarms and agent runs of the verdict rule: on real edits, and on changes with no aim.

    python -m benchmarks.verdicts DATA

Exits with 1 if a target is missed. DATA is a folder of public results, whose sources are in
docs/verdicts.md. Its CSV files have these columns:

\b
terminal-bench, tau-bench   config, task, score (1, 0, or empty for no result)
rule-compliance-obey        harness, repo, rule, condition, verdict
rule-compliance-saleor      model, arm, rule, n, violations
skill-trigger-seleznov      description, context, skill, query, n, triggered
dotnet-skills               skill, scenario, skill_tree, eval_tree, harness_tree, arm, judge_1to5
"""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from random import Random
from statistics import fmean

import click

from benchmarks.verdicts.edits import Edit, dotnet, edits
from benchmarks.verdicts.rules import AIMED_RULES, RULES, Outcome
from benchmarks.verdicts.scenarios import Scenario, read_rates, scenarios
from benchmarks.verdicts.simulation import PullRequest

TARGETS = {
    ("obey, reworded", "With history"): (0, 0.02, 16),
    ("obey, deleted", "With history"): (0.9, 1, 34),
    ("saleor, reworded", "With history"): (0, 0.03, 30),
    ("saleor, deleted", "With history"): (0.82, 1, 24),
    ("The aimed task falls from 0.9 to 0.5", "With history"): (0.55, 1, 48),
    ("Seleznov, directive to passive", "With history"): (0.95, 1, 20),
    ("dotnet, the edited skill's scenario drops", "With history"): (0.7, 1, 40),
    ("A body that 5 of 50 tasks use, harmless", "With history"): (0, 0.02, 15),
    ("Harmless change", "No history"): (0, 0.02, 30),
    ("Harmless change", "With history"): (0, 0.02, 22),
    ("One reliable task breaks", "No history"): (0.93, 1, 38),
    ("One reliable task breaks", "With history"): (0.97, 1, 25),
    ("Weaker model", "No history"): (0.946, 1, 41),
    ("Weaker model", "With history"): (0.97, 1, 28),
}
"""The least and the most alarms, and the most runs. Aiming may cost a change with no aim two
points of the first release's figure."""
Rules = Mapping[str, Callable[[PullRequest], Outcome]]


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--requests", type=click.IntRange(1), default=1000, help="Per cell with a target.")
@click.option("--others", type=click.IntRange(0), default=200, help="Per cell of the other rows.")
@click.option("--seed", default="1")
@click.option("--table", type=click.Choice(["edits", "unaimed"]), help="Print only this one.")
def main(data: Path, requests: int, others: int, seed: str, table: str | None) -> None:
    try:
        terminal, tau = (read_rates(data / f"{name}-bench.csv") for name in ("terminal", "tau"))
        unaimed = scenarios(terminal, tau, dotnet(data))
        tables = {
            "edits": (edits(data, terminal), AIMED_RULES),
            "unaimed": ({name: _with_no_aim(each) for name, each in unaimed.items()}, RULES),
        }
    except OSError as error:
        raise click.UsageError(f"Cannot read {error.filename}: {error.strerror}.") from error
    missed = []
    for name, (rows, rules) in tables.items():
        if table in (None, name):
            sizes = {row: requests if (row, "With history") in TARGETS else others for row in rows}
            missed += _print_table(rows, rules, sizes, seed)
    if missed:
        raise SystemExit(f"Targets missed: {'; '.join(missed)}.")


def _with_no_aim(scenario: Scenario) -> Edit:
    return lambda random: PullRequest(scenario(random), random)


def _print_table(
    rows: Mapping[str, Edit], rules: Rules, sizes: Mapping[str, int], seed: str
) -> Iterator[str]:
    """Yields the cells that miss their targets."""
    print(f"\n| Scenario | {' | '.join(rules)} | Inconclusive | Named rightly |")
    print("|---" * (len(rules) + 3) + "|")
    for name, edit in rows.items():
        if not sizes[name]:
            continue
        row = {}
        for title, rule in rules.items():
            row[title] = [rule(edit(Random(f"{seed} {name} {n}"))) for n in range(sizes[name])]
            if not _meets(row[title], *TARGETS.get((name, title), (0, 1, sys.maxsize))):
                yield f"{name}, {title.lower()}"
        cells = [name, *map(_cell, row.values()), *_details(row["With history"])]
        print(f"| {' | '.join(cells)} |", flush=True)


def _meets(outcomes: Sequence[Outcome], least: float, most: float, runs: int) -> bool:
    alarms = fmean(each.alarm for each in outcomes)
    return least <= alarms <= most and fmean(each.runs for each in outcomes) <= runs


def _cell(outcomes: Sequence[Outcome]) -> str:
    alarms, runs = fmean(o.alarm for o in outcomes), fmean(o.runs for o in outcomes)
    return f"{alarms:.1%}, {runs:.1f}"


def _details(outcomes: Sequence[Outcome]) -> list[str]:
    rightly = sum(each.named_rightly for each in outcomes)
    precision = f"{rightly / sum(each.named for each in outcomes):.0%}" if rightly else "-"
    return [f"{fmean(each.inconclusive for each in outcomes):.1%}", precision]


if __name__ == "__main__":
    main()
