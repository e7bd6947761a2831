"""fairtrial rules"""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from fairtrial.cli.console import say
from fairtrial.cli.options import FOLDER, config_options
from fairtrial.engine.trying_rules import Tried, try_rules
from fairtrial.guards.text import counted, one_line
from fairtrial.records.trial import Trial
from fairtrial.report.document import Table
from fairtrial.report.rules import answer_of
from fairtrial.report.terminal import text

_OUTCOMES = ("Kept", "Broken", "Did not come up", "Unknown")
_MOST_REASONS = 5


@click.command("rules")
@click.argument("out", type=FOLDER, metavar="DIR")
@config_options
def command(out: Path, config: Path | None, directory: Path) -> None:
    """Try the config's rules on saved trials, for free. The folder is left as it is."""
    tried = try_rules(out, directory, config, os.environ)
    for name, summary in tried.rules.items():
        if lines := list(_details(name, tried.trials)):
            say("\n".join([f"{name}: {summary}", *lines, ""]))
    say(text([Table.of(list(_rows(tried)))], rows=None))
    left_out = f" {tried.left_out:,} with an error or no folder did not count." * bool(
        tried.left_out
    )
    rules, trials = counted(len(tried.rules), "rule"), counted(len(tried.trials), "trial")
    say(f"\nTried {rules} on {trials}.{left_out}")


def _details(name: str, trials: Sequence[Trial]) -> Iterator[str]:
    """Yield each broken trial with its evidence, and the reasons for unknown ones."""
    reasons = Counter[str]()
    for trial in trials:
        evidence = one_line(trial.rule_evidence.get(name, ""))
        if name in trial.unknown_rules:
            reasons[evidence] += 1
        elif trial.rules.get(name) is False:
            yield f"  broken in {Path(trial.dir).name}: {evidence}"
    for reason, count in reasons.most_common(_MOST_REASONS):
        yield f"  unknown in {counted(count, 'trial')}: {reason}"


def _rows(tried: Tried) -> Iterator[dict[str, str]]:
    groups = sorted({(trial.variant, trial.arm) for trial in tried.trials})
    has_arms = len({arm for _, arm in groups}) > 1
    for name in tried.rules:
        for variant, arm in groups:
            own = (t for t in tried.trials if (t.variant, t.arm) == (variant, arm))
            counts = Counter[str](answer_of(trial, name) for trial in own if name in trial.rules)
            row = {"Rule": name, "Variant": variant, "Arm": arm if has_arms else ""}
            yield row | {outcome: str(counts[outcome.lower()]) for outcome in _OUTCOMES}
