"""Variants side by side."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairtrial.records.usage import Usage
from fairtrial.report.markdown import headline, render
from fairtrial.report.spread import Spread
from tests.report import runs
from tests.report.reading import read
from tests.report.runs import judgement, report, sweep, trials


def entry(variant, rewards, seconds, cost, task="a", **fields):
    return trials(task, rewards, variant, seconds=seconds, usage=runs.usage(cost), **fields)


def test_a_sweep_names_leader_fastest_cheapest_and_the_difference_from_the_reference(repo):
    made = [
        *entry("big", [1] * 5, 60, 0.9, model="claude-opus-4-7", effort="high"),
        *entry("quick", [0] * 5, 10, 0.5),
        *entry("thrifty", [0] * 5, 30, 0.1),
        *entry("big", [1, 1, 0], 10, 0.1, "b", model="claude-opus-4-7", effort="high"),
        *entry("quick", [1, 0, 0], 20, 0.2, "b"),
    ]

    result = report(repo, sweep(made), "--reference", "quick")

    comment = read(result.markdown)
    assert "Measured: 3 variants on 2 tasks; big leads on 1\n" in comment.text
    assert comment.table("Leader") == [
        {"Task": "a", "Leader": "big", "Fastest": "quick", "Cheapest": "thrifty"},
        {"Task": "b", "Leader": "big", "Fastest": "big", "Cheapest": "big"},
    ]
    assert "big leads by 1.00, at 9.0× the cheapest's cost and 6.0× the fastest's" in comment.text
    assert "On b, big leads by 0.33, within the noise." in comment.text
    best = comment.table("Tasks led")[0]
    assert best["Model"] == "claude-opus-4-7, high effort"
    assert best["Against quick"] == "1 better, 1 within the noise"
    differences = [row["Against quick"] for row in comment.table("Reward")]
    assert differences == ["+1.00", "", "0.00", "+0.33 (within noise)", ""]
    assert "Cheapest" in result.stdout


@pytest.mark.parametrize(
    ("marks", "leader"),
    [
        ({"correctness": [9], "efficiency": [1]}, "rival"),
        ({"correctness": [5], "efficiency": [6]}, "rival"),
        ({"correctness": [4], "efficiency": [9]}, "usual"),
        ({"correctness": [5], "efficiency": [5]}, "tie: rival and usual"),
    ],
)
def test_equal_scores_go_to_correctness_then_efficiency(marks, leader):
    made = [
        *trials("a", [1], "usual", scores=[0.5]),
        *trials("a", [1], "rival", scores=[judgement(0.5, marks)]),
    ]

    assert read(render(sweep(made))).table("Leader")[0]["Leader"] == leader


def test_a_lead_in_the_score_does_not_hide_a_failed_check():
    made = [*trials("a", [0], "glib", scores=[0.9]), *trials("a", [1], "right", scores=[0.6])]

    assert "but passes the check less often than right." in read(render(sweep(made))).text
    assert headline(sweep(made)).endswith("with no clear leader")


@pytest.mark.parametrize(("attempts", "upshot"), [(2, "no clear leader"), (3, "one leads")])
def test_a_score_that_only_repeats_once_is_no_clear_lead(attempts, upshot):
    made = [
        *trials("a", [1] * attempts, "one", scores=[0.8] * attempts),
        *trials("a", [1] * attempts, "other", scores=[0.7] * attempts),
    ]

    assert headline(sweep(made)).endswith(upshot)


def test_an_unpriced_model_is_not_the_cheapest():
    made = [
        *entry("dear", [1], 1, 0.9),
        *entry("cheap", [1], 1, 0.2),
        *trials("a", [1], "unpriced", usage=Usage(output=100)),
    ]

    comment = read(render(sweep(made)))

    assert comment.table("Cheapest")[0]["Cheapest"] == "cheap"
    assert [row["Cost"] for row in comment.table("Reward")] == ["$0.20", "$0.90", "unknown"]
    assert "agents $1.10 plus 1 unpriced run" in comment.text


def test_one_variant_with_two_models_gets_two_rows():
    made = trials("a", [1, 0], model="claude-opus-4-7")
    made[1].model = "claude-haiku-4-5"

    rows = read(render(sweep(made))).table("Reward")

    assert {row["Variant"]: row["Reward"] for row in rows} == {
        "claude (claude-opus-4-7)": "passed 1 of 1",
        "claude (claude-haiku-4-5)": "passed 0 of 1",
    }


def test_an_advisory_alert_says_that_it_fails_nothing():
    alert = runs.finding(base_n=3, head_n=1, advisory=True)

    text = render(sweep(trials("fix-login", [0]), alerts=[alert]))

    assert text.startswith("### 📊 Measured: `claude` on 1 task, with 1 advisory alert\n")
    assert "3 of 3 trials in the previous run, and 0 of 1 now. Advisory: it fails nothing." in text


def test_a_large_sweep_fits_and_keeps_its_overview():
    text = render(runs.shoot_out(tasks=200, variants=4, attempts=1))

    assert len(text) <= 60_000
    assert sum(int(row["Tasks led"]) for row in read(text).table("Tasks led")) > 190


def test_intervals_match_published_values():
    def passes(count, trials):
        return Spread.of([1] * count + [0] * (trials - count), rewards=True)

    assert passes(8, 10).interval == pytest.approx((0.490, 0.943), abs=0.001)
    assert Spread.of([0.4, 0.5, 0.6]).interval == pytest.approx((0.252, 0.748), abs=0.001)
    assert passes(4, 4).differs_from(passes(0, 4))  # Fisher's p is 0.029
    assert not passes(3, 3).differs_from(passes(0, 3))  # and 0.1


SAMPLES = st.lists(st.sampled_from([0, 1]), min_size=1) | st.lists(st.floats(0, 1), min_size=1)


@given(SAMPLES, SAMPLES)
def test_spreads_behave_for_any_sample(one, other):
    one, other = Spread.of(one, rewards=True), Spread.of(other, rewards=True)
    low, high = one.interval

    assert 0 <= low <= one.mean + 1e-9 and one.mean - 1e-9 <= high <= 1
    assert one.differs_from(other) == other.differs_from(one)
    assert not one.differs_from(one)
    assert "±0.00" not in str(one)
