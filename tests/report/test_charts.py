"""The files in charts/, and the layout of their labels."""

from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import pytest
from matplotlib import rc_context, rcParams
from matplotlib.text import Text
from PIL import Image

from fairtrial.records.usage import Usage
from fairtrial.report.charts import drawing
from fairtrial.report.charts.canvas import DPI, STYLE, Page
from fairtrial.report.charts.catalogue import catalogue
from fairtrial.report.charts.panel import Panel
from fairtrial.report.results import Results
from tests.report import runs
from tests.report.reading import read
from tests.report.runs import judgement, report, sweep, trials


def files(result):
    return {path.name: path.read_bytes() for path in (result.out / "charts").iterdir()}


def charts(run, kind):
    return [chart for chart in catalogue(Results(run)) if chart.kind == kind]


def test_the_chart_is_small_opaque_linked_and_the_same_every_time(repo):
    result = report(repo, runs.regression())
    first = files(result)
    repo.write({"matplotlibrc": "font.size: 30\ntext.usetex: True\nlines.linewidth: 9"})

    assert list(first) == ["change.png"]
    assert read(result.markdown).addresses == ["charts/change.png"] * 2
    assert len(first["change.png"]) < 30_000
    assert not Image.open(result.out / "charts/change.png").has_transparency_data
    assert runs.afresh(repo, "report", result.out).returncode == 0
    assert files(result) == first


def test_a_sweep_draws_a_few_of_each_kind_and_all_on_request(repo):
    run = runs.shoot_out(tasks=4, variants=2, attempts=1)
    run.trend = [runs.past(1, [{"task": "task-0", "variant": "sonnet", "rewards": [1]}])]
    run.trend[0].results[0].model = "claude-sonnet-4-6"

    every = files(report(repo, run, "--all-charts", "--tokens", "total"))
    result = report(repo, run)
    usual = files(result)

    def kinds(names):
        return sorted(name.partition("-")[0].removesuffix(".png") for name in names)

    assert kinds(every) == ["quality"] * 4 + ["radar"] * 4 + ["results", "trend"]
    assert kinds(usual) == ["quality"] * 3 + ["radar"] * 3 + ["results", "trend"]
    assert {name[:7] for name in usual if usual[name] != every[name]} == {"quality"}
    assert result.markdown.count("Showing 3 of 4 charts") == 2


def test_results_that_are_all_alike_get_no_chart():
    assert catalogue(Results(sweep([*trials("a", [1, 1]), *trials("b", [1, 1])]))) == []


def test_quality_is_charted_apart_for_each_rubric_and_effort():
    made = [
        trial
        for rubric, effort in (("aaaa", "low"), ("aaaa", "high"), ("bbbb", "high"))
        for name, usage in (("priced", runs.usage(0.1)), ("unpriced", Usage(output=10)))
        for trial in trials(
            "a",
            [1],
            f"{name}-{rubric}-{effort}",
            scores=[judgement(0.5, fingerprint=rubric)],
            effort=effort,
            usage=usage,
        )
    ]

    found = charts(sweep(made), "quality")

    assert sorted(chart.title for chart in found) == [
        "a · rubric aaaa · high effort",
        "a · rubric aaaa · low effort",
        "a · rubric bbbb · high effort",
    ]
    assert len({chart.name for chart in found}) == 3
    texts = [text for text, _ in labels(found[0])]
    assert sum(text.startswith("priced") for text in texts) == 2
    assert sum(text.startswith("unpriced") for text in texts) == 1


def labels(chart):
    """Return each text that a chart draws, with its box. Every one must lie on the page."""
    with rc_context(STYLE):
        figure = drawing.lay_out(chart).figure
        figure.draw_without_rendering()
        texts = [*figure.texts, *(x for legend in figure.legends for x in legend.findobj(Text))]
        for axes in figure.axes:
            texts += [x for x in axes.get_children() if isinstance(x, Text)]
            texts += tick_labels(axes.xaxis) + tick_labels(axes.yaxis)
        found = [(x.get_text(), x.get_window_extent()) for x in texts if x.get_text()]
    assert all(figure.bbox.count_contains(box.corners()) == 4 for _, box in found)
    return found


def tick_labels(axis):
    low, high = sorted(axis.get_view_interval())
    ticks = [tick for tick in axis.get_major_ticks() if low <= tick.get_loc() <= high]
    return [tick.label1 for tick in ticks if tick.label1.get_visible()]


def crowded():
    """Twelve models with long names and skills of their own, all on the same spot."""
    run = runs.shoot_out(tasks=1, variants=12, attempts=1)
    marks = {f"a_long_dimension_name_{index}": [5] for index in range(11)}
    for index, (trial, variant) in enumerate(zip(run.trials, run.variants, strict=True)):
        trial.task = "a-task-whose-name-goes-on-" * 5
        trial.model, trial.provider = f"claude-sonnet-4-6-202601{index:02}", "anthropic"
        trial.usage, variant.skills = runs.usage(0.1), [f"a-skill-with-a-long-name-{index}"]
        trial.add_judgement(judgement(0.5 + index / 1000, marks))
    results = [
        {"task": each.task, "variant": each.variant, "model": each.model, "rewards": [1]}
        for each in run.trials
    ]
    run.trend = [runs.past(day, results, tag=f"nightly-2026-01-{day:02}") for day in range(20)]
    return run


@pytest.mark.parametrize("kind", ["tasks", "quality", "radar", "trend"])
def test_no_labels_overlap_at_12_variants(kind):
    for chart in [*charts(crowded(), kind), *charts(runs.shoot_out(1, 12), kind)]:
        pairs = combinations(labels(chart), 2)
        assert [(a, b) for (a, one), (b, other) in pairs if one.overlaps(other)] == []
    assert charts(crowded(), kind)


def test_a_crowded_panel_names_every_model_and_warns_that_shapes_ran_out():
    texts = [text for text, _ in labels(charts(crowded(), "quality")[0])]

    assert all(texts.count(trial.model) == 2 for trial in crowded().trials)
    assert any("more skill sets than shapes" in text for text in texts)


@pytest.mark.parametrize("name", ["_$a$ $b$", "<W" + "W" * 200 + "W>"], ids=["math", "long"])
def test_odd_names_stay_whole_or_keep_both_ends_and_cover_nothing(name):
    for chart in catalogue(Results(runs.saying(name, paired=False))):
        found = labels(chart)
        assert any(name[:2] in text and name[-2:] in text for text, _ in found)
        assert [(a, b) for (a, x), (b, y) in combinations(found, 2) if x.overlaps(y)] == []


def test_a_legend_keeps_a_name_that_starts_with_an_underscore():
    (chart,) = charts(sweep([*trials("a", [1, 0], "_old"), *trials("a", [1, 1], "new")]), "tasks")

    assert {"_old", "new"} <= {text for text, _ in labels(chart)}


def test_a_radar_reaches_to_one_however_low_the_scores():
    (chart,) = charts(sweep(trials("a", [1], scores=[0.2])), "radar")

    (axes,) = drawing.lay_out(chart).figure.axes

    assert axes.get_ylim() == pytest.approx((0, 1), abs=0.05)


@pytest.mark.parametrize(
    ("cost", "output"), [(0, 1), (0.00001, 3), (0.1, 250), (4000, 10**9)], ids=str
)
def test_costs_and_tokens_of_any_size_get_ticks_that_differ(cost, output):
    made = [
        *trials("a", [1], "small", usage=runs.usage(0, output=1)),
        *trials("a", [0], "large", usage=runs.usage(cost, output)),
    ]
    (chart,) = charts(sweep(made), "quality")
    figure = drawing.lay_out(chart).figure
    figure.draw_without_rendering()

    assert [axes.get_xscale() for axes in figure.axes] == ["linear", "log"]
    for axes in figure.axes:
        ticks = [label.get_text() for label in tick_labels(axes.xaxis)]
        assert len(set(ticks)) == len(ticks) >= 2


def test_threads_draw_the_same_pictures_and_leave_matplotlibs_settings_alone():
    found = catalogue(Results(runs.shoot_out(1, 2))) * 2
    alone = [drawing.png(chart) for chart in found]

    with rc_context({"font.size": 30}), ThreadPoolExecutor(4) as pool:
        assert list(pool.map(drawing.png, found)) == alone
        assert rcParams["font.size"] == 30


def test_the_released_panel_still_draws_where_it_says():
    page = Page(charts(runs.regression(), "tasks")[0], 4)
    panel = Panel(page, 1, 1, 4, 2)

    panel.frame("Title", [(0.25, "a"), (0.75, "b")])
    page.shade(panel.x(0.5), panel.y(1), panel.x(1), panel.y(0.5))

    (axes,), (shade,) = page.figure.axes, page.figure.artists
    assert [label.get_text() for label in axes.get_xticklabels()] == ["a", "b"]
    assert axes.transData.transform((0.5, 0.5)) == pytest.approx((3 * DPI, 2 * DPI))
    assert shade.get_window_extent().min == pytest.approx((3 * DPI, 2 * DPI))


def test_names_are_drawn_as_they_are(repo):
    result = report(repo, runs.saying(r"$\frac{$ 日本語 ../../x", paired=False))

    assert sorted(name[:5] for name in files(result)) == ["quali", "radar", "rules", "trend"]
    assert result.stderr == ""


def test_a_chart_that_cannot_be_drawn_costs_no_report(repo):
    result = report(repo, runs.regression())
    repo.write({"matplotlibrc": b"\xff\xfe"})

    assert runs.afresh(repo, "report", result.out).returncode == 0

    assert "The charts could not be drawn" in result.markdown
    assert "█" in result.markdown
    assert files(result) == {}
