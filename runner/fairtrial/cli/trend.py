"""`fairtrial trend`."""

from pathlib import Path

import click

from fairtrial.errors import ConfigError
from fairtrial.guards.text import for_log
from fairtrial.history.history import History
from fairtrial.history.store import FolderStore
from fairtrial.records.folder import write_atomically
from fairtrial.records.history import PastRun
from fairtrial.report import terminal
from fairtrial.report.charts.catalogue import trend_charts
from fairtrial.report.trend import Trend
from fairtrial.report.write import draw


@click.command()
@click.option(
    "--history",
    "folder",
    required=True,
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="The folder given to `run --history`, or a checkout of the data branch.",
)
@click.option("--suite", help="Needed if the history holds several.")
@click.option("--by", type=click.Choice(["task", "model"]), default="task", show_default=True)
@click.option("--tag", "prefix", metavar="PREFIX", help="Only runs whose tag starts so.")
@click.option(
    "--compare-n",
    type=click.IntRange(min=1),
    default=5,
    show_default=True,
    help="How many of the last runs to show.",
)
@click.option("--out", metavar="DIR", type=click.Path(path_type=Path), help="Draw charts into DIR.")
def command(
    folder: Path, suite: str | None, by: str, prefix: str | None, compare_n: int, out: Path | None
) -> None:
    """Show rewards, rules, judge scores and dimensions over the last runs."""
    trend = Trend.of(_runs(folder, suite or _only_suite(folder), prefix, compare_n))
    if by == "model":
        trend.lines.sort(key=lambda line: (line.model, line.variant))
    click.echo(terminal.text(trend.table(by_model=by == "model"), rows=None))
    if out:
        pictures = draw(trend_charts(trend, by_model=by == "model"))
        for name, data in pictures.items():
            write_atomically(out / name, data)
            click.echo(for_log(f"Wrote {out / name}"))
        if not pictures:
            click.echo("No chart: no task has results from two runs yet.")


def _suites(folder: Path) -> list[str]:
    return sorted({path.parent.name for path in folder.glob("*/runs-*.jsonl")})


def _only_suite(folder: Path) -> str:
    suites = _suites(folder)
    if len(suites) > 1 and "default" not in suites:
        raise ConfigError(
            f"{folder} holds several suites.", f"Give --suite one of: {', '.join(suites)}."
        )
    return suites[0] if len(suites) == 1 else "default"


def _runs(folder: Path, suite: str, prefix: str | None, count: int) -> list[PastRun]:
    history = History(FolderStore(folder), suite)
    runs = history.recent(None if prefix else count)
    for notice in history.notices:
        click.echo(for_log(notice), err=True)
    others = [name for name in _suites(folder) if name != suite]
    if not (runs or others) and any(folder.glob("*/ledgers/*")):
        raise ConfigError(
            f"{folder} holds only comparisons, and the trend is made of runs with no base.",
            f"On the default branch, run `fairtrial run --history {folder}` without `--base`.",
        )
    if not runs:
        raise ConfigError(
            f"{folder} holds no run of the suite {suite!r}.",
            f"Give --suite one of: {', '.join(others)}."
            if others
            else f"Record some with `fairtrial run --history {folder}`.",
        )
    tagged = [run for run in runs if (run.tag or "").startswith(prefix or "")]
    if not tagged:
        tags = list(dict.fromkeys(run.tag for run in reversed(runs) if run.tag))[:10]
        raise ConfigError(
            f"No run has a tag that starts with {prefix!r}.",
            f"The latest tags are: {', '.join(tags)}." if tags else "Tag runs with `run --tag`.",
        )
    return tagged[-count:]
