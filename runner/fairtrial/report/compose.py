"""Which sections a report has, and in which order."""

from fairtrial.guards.redaction import SECRETS
from fairtrial.records.run import Run
from fairtrial.report.charts.bars import text_bars
from fairtrial.report.charts.content import Chart, TaskChart
from fairtrial.report.document import Block, Code, Links, Listing, Paragraph, Picture, Section
from fairtrial.report.results import Results
from fairtrial.report.sections import advice, caveats, comparison, findings, judging, setup
from fairtrial.report.sections.findings import grounds
from fairtrial.report.sections.heading import heading
from fairtrial.report.sections.sweep import sweep


def results_of(run: Run) -> Results:
    """Secrets go first, since escaping or shortening would hide them from the redactor."""
    text = run.model_dump_json()
    if SECRETS.text(text) != text:
        run = SECRETS.record(run)
    return Results(run)


def first_screen(results: Results, links: Links) -> list[Section]:
    """All that a terminal shows too, with the folded parts of its tables."""
    run = results.run
    if results.paired:
        tables = [comparison.comparison(results), comparison.all_rows(results)]
    else:
        tables = sweep(results)
    found = [*findings.alerts(results), findings.findings(results)]
    problems = [caveats.problems(run)]
    lead = (
        [*problems, *found]
        if run.verdict == "incomplete" or not grounds(run)
        else [*found, *problems]
    )
    return [heading(results, links), *lead, *tables, caveats.notes(results)]


def sections(results: Results, links: Links, charts: list[Chart]) -> list[Section]:
    """Those with something to say: the open ones, then the folds, then the footer."""
    run = results.run

    def pictures(kind: str) -> list[Block]:
        possible = [chart for chart in charts if chart.kind == kind]
        shown: list[Block] = [
            Picture(links.charts[chart.name], chart.description)
            for chart in possible
            if chart.name in links.charts
        ]
        if 0 < len(shown) < len(possible):
            part = f"Showing {len(shown)} of {len(possible):,} charts. "
            command = Code("fairtrial report DIR --all-charts")
            shown.append(Paragraph([part, command, " draws the rest."], small=True))
        return shown

    *top, notes = first_screen(results, links)
    bars = [Listing(text_bars(each)) for each in charts if isinstance(each, TaskChart)]
    calm = results.paired and not any(row.status for row in results.rows)
    dimensions = judging.dimensions(results)
    trend = results.trend.table(limit=40)
    found = [
        *top,
        Section("chart", pictures("tasks") or bars, "Change per task" if calm else None),
        notes,
        Section("quality", pictures("quality"), fold="Quality against cost and tokens"),
        Section("dimensions", [*pictures("radar"), *dimensions.blocks], dimensions.fold),
        judging.judges(results),
        findings.changes(results),
        Section("trend", [*pictures("trend"), *trend], fold="Trend"),
        advice.recommendations(run),
        setup.setup(results),
        setup.reproduce(run, links),
    ]
    found.sort(key=lambda section: section.fold is not None)
    return [section for section in [*found, setup.footer(run, links)] if section.blocks]
