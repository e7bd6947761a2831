"""`fairtrial report`."""

from pathlib import Path

import click

from fairtrial.errors import ConfigError
from fairtrial.guards.text import for_log
from fairtrial.records.folder import load_run, read_text
from fairtrial.records.reference import references
from fairtrial.report.charts.content import Tokens
from fairtrial.report.terminal import summary
from fairtrial.report.write import TEMPLATE, ChartOptions, rewrite_reports


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option(
    "--template",
    type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path),
    help="A Jinja template for report.md, in place of the run's own.",
)
@click.option("--reference", metavar="VARIANT", help="Measure a sweep's variants against this one.")
@click.option(
    "--tokens",
    type=click.Choice(["output", "total"]),
    default="output",
    show_default=True,
    help="Which tokens the quality charts count.",
)
@click.option("--all-charts", is_flag=True, help="Draw every chart, not just the most telling.")
def command(
    folder: Path, template: Path | None, reference: str | None, tokens: Tokens, all_charts: bool
) -> None:
    """Write report.md, report.html and the charts of the run in DIR again. No agent runs."""
    run = load_run(folder)
    variants = sorted({trial.variant for trial in run.trials})
    if reference and not references(variants, reference):
        raise ConfigError(
            f"This run has no trial of a variant {reference!r}.",
            f"Give --reference one of: {', '.join(variants)}.",
        )
    run.reference = reference or run.reference
    text = read_text(template) if template else read_text(folder / TEMPLATE) or None
    rewrite_reports(folder, run, text, ChartOptions(tokens, all_charts))
    click.echo(for_log(f"{summary(run)}\nWrote {folder / 'report.md'} and report.html."))
