"""Which sections a report has, and in which order."""

from dataclasses import replace

from fairtrial.records.run import Run
from fairtrial.report.charts.bars import text_bars
from fairtrial.report.charts.content import Chart, TaskChart
from fairtrial.report.cleaning import clean_run
from fairtrial.report.document import Block, Code, Links, Listing, Paragraph, Picture, Section
from fairtrial.report.results import Results
from fairtrial.report.sections import advice, caveats, comparison, findings, judging, setup
from fairtrial.report.sections.ablation import ablation
from fairtrial.report.sections.additions import additions
from fairtrial.report.sections.blame import blame
from fairtrial.report.sections.context import context
from fairtrial.report.sections.edits import edits
from fairtrial.report.sections.findings import grounds
from fairtrial.report.sections.heading import heading
from fairtrial.report.sections.next_step import next_step
from fairtrial.report.sections.overall import overall
from fairtrial.report.sections.rules import rules
from fairtrial.report.sections.skill_gain import skill_gain
from fairtrial.report.sections.sweep import sweep
from fairtrial.report.sections.tested import tested


def results_of(run: Run) -> Results:
    """Return what the sections share, with no secret or colour code left in it."""
    return Results(clean_run(run))


def first_screen(results: Results, links: Links) -> list[Section]:
    """Return all that a terminal shows too, with the folded parts of its tables.

    It says what changed, what was tested and what was not, what happened, and what to do.
    """
    run = results.run
    scope = [edits(run, with_lines=not grounds(run)), tested(results)]
    problems = caveats.problems(run)
    found = [*findings.alerts(results), blame(run), findings.findings(results)]
    found += [skill_gain(results), additions(results)]
    if run.verdict == "incomplete":
        story = [problems, *scope, *found]
    elif grounds(run):
        story = [overall(results), *scope, *found, problems]
    else:
        story = [overall(results), *scope, problems, *found]
    if results.paired:
        tables = [comparison.comparison(results), comparison.all_rows(results)]
    else:
        tables = sweep(results)
    if any(row.status for row in results.rules):
        tables = [*rules(results), *tables]
    else:
        tables += rules(results)
    if run.selection.skill_gain:  # The gains are its answer, and the rest is detail.
        titles = {"results": "Results", "rules": "Rules"}
        tables = [replace(each, fold=each.fold or titles.get(each.name)) for each in tables]
    return [
        heading(results, links),
        ablation(run),
        *story,
        next_step(results, links),
        *tables,
        caveats.notes(results),
    ]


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
    by_task = [each for each in charts if isinstance(each, TaskChart) and each.kind == "tasks"]
    bars = [Listing(text_bars(each)) for each in by_task]
    calm = results.paired and not any(row.status for row in results.rows)
    rules_are_calm = all(row.status in ("", "new") for row in results.rules)
    dimensions = judging.dimensions(results)
    trend = results.trend.table(limit=40)
    found = [
        *top,
        Section("part_chart", pictures("parts")),
        Section("rule_chart", pictures("rules"), "Rules as a chart" if rules_are_calm else None),
        Section("chart", pictures("tasks") or bars, "Change per task" if calm else None),
        notes,
        Section("quality", pictures("quality"), fold="Quality against cost and tokens"),
        Section("dimensions", [*pictures("radar"), *dimensions.blocks], dimensions.fold),
        judging.judges(results),
        findings.changes(results),
        Section("trend", [*pictures("trend"), *trend], fold="Trend"),
        advice.recommendations(run),
        context(run),
        setup.setup(results),
        setup.reproduce(run, links),
    ]
    found.sort(key=lambda section: section.fold is not None)
    return [section for section in [*found, setup.footer(run, links)] if section.blocks]
