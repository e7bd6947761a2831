"""Imported and stopped runs lack figures in every combination, and each still gets its report."""

from pathlib import Path
from typing import get_args

from hypothesis import given, settings
from hypothesis import strategies as st

from fairtrial.records.failure import Failure
from fairtrial.records.trial import Trial
from fairtrial.records.usage import Usage
from fairtrial.records.verdict import Verdict
from fairtrial.report import page
from fairtrial.report.charts.catalogue import catalogue
from fairtrial.report.charts.drawing import lay_out
from fairtrial.report.compose import results_of, sections
from fairtrial.report.markdown import Links, headline, render
from fairtrial.report.terminal import summary
from tests.report import runs
from tests.report.reading import read


def one_of(*values):
    return st.sampled_from(values)


PLACE = {"task": one_of("a", "b"), "variant": one_of("x", "y", "z")}
JUDGEMENTS = one_of(
    None,
    runs.judgement(0),
    runs.judgement(0.7),
    runs.judgement(0.7, {"other": [7], "unread": []}, fingerprint="other"),
    runs.judgement(0).model_copy(update={"score": None, "dimensions": [], "error": "Unread."}),
)
FINDINGS = st.lists(
    st.builds(runs.finding, **PLACE, metric=one_of("reward", "score", "cost"), base=one_of(None, 1))
    | st.builds(runs.finding, **PLACE, metric=one_of("rule"), rule=one_of("r", "absent")),
    max_size=3,
)


@st.composite
def trial(draw):
    made = Trial(
        **draw(st.fixed_dictionaries(PLACE)),
        arm=draw(one_of("head", "base")),
        attempt=draw(one_of(1, 2)),
        model=draw(one_of(None, None, "m")),
        seconds=draw(one_of(None, 0, 5)),
        rules=draw(one_of({}, {"r": True}, {"r": False}, {"r": None, "s": True})),
        reused=draw(st.booleans()),
        usage=draw(one_of(Usage(), Usage(output=0, cost_usd=0), Usage(input=5), runs.usage(1e-5))),
    )
    if draw(one_of(False, False, False, True)):
        return made.model_copy(update={"status": "error", "error": Failure.of("crash", "")})
    made.reward = draw(one_of(1, 0, 0.5, None))
    if judgement := draw(JUDGEMENTS):
        made.add_judgement(judgement)
    return made


RUNS = st.builds(
    runs.sweep,
    st.lists(trial(), max_size=12, unique_by=lambda each: each.key),
    kind=one_of("comparison", "sweep"),
    verdict=one_of(*get_args(Verdict)),
    reference=one_of(None, "x"),
    alerts=FINDINGS,
    suspects=FINDINGS,
    trend=one_of([], [runs.past(1, [{"task": "a", "variant": "x", "rewards": [1]}])]),
)


@settings(max_examples=25)
@given(RUNS)
def test_every_format_gives_the_same_verdict(run):
    results = results_of(run)
    charts = catalogue(results)

    html = page.render(Path("absent"), results, sections(results, Links(), charts), {})

    assert f"<title>{headline(run)}</title>" in html
    assert headline(run) in read(render(run)).text
    assert summary(run).endswith(headline(run))
    assert all(lay_out(chart).figure.texts for chart in charts)
    assert "None" not in render(run)
