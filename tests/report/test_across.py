"""One answer across tasks."""

import random
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairtrial.records.history import PastResult
from fairtrial.records.plan import PlannedCell, RunPlan
from fairtrial.records.usage import Usage
from fairtrial.report.compose import results_of
from fairtrial.report.markdown import headline, render
from fairtrial.verdict.across import Across
from fairtrial.verdict.saved import decide
from tests.report import runs
from tests.report.reading import first_screen, read
from tests.report.runs import comparison, sweep, trials
from tests.support import suites

TASKS = [f"task-{index}" for index in range(8)]


def paying(base, head, tasks=TASKS):
    """A decided comparison that passes everything, with each arm's fields."""
    made = [t for task in tasks for t in trials(task, [1], arm="base", **base)]
    run = comparison([*made, *(t for task in tasks for t in trials(task, [1], **head))])
    decide(run)
    return run


@pytest.mark.parametrize(
    ("higher", "lower", "p_value"), [(8, 0, 0.0078), (5, 0, 0.0625), (8, 2, 0.1094), (0, 0, 1)]
)
def test_the_sign_test_matches_the_binomial_table(higher, lower, p_value):
    assert Across(higher, lower, tied=3).p_value == pytest.approx(p_value, abs=1e-4)


@given(st.lists(st.floats(-1, 1), max_size=60), st.floats(1, 1000))
def test_only_the_signs_count(differences, outlier):
    across = Across.of(differences)
    stretched = Across.of(x * outlier if abs(x) > 1e-6 else x for x in differences)

    assert across == stretched and across.tasks == len(differences)
    assert across.p_value == Across.of(-each for each in differences).p_value <= 1


@pytest.mark.parametrize("tasks", [6, 9, 17, 50])
def test_like_sides_differ_clearly_in_at_most_5_percent_of_runs(tasks):
    chance = random.Random(tasks)

    def difference():
        level, noise = chance.random(), chance.choice([0.01, 0.3])
        return chance.gauss(level, noise) - chance.gauss(level, noise)

    clear = sum(Across.of(difference() for _ in range(tasks)).is_clear() for _ in range(2000))

    assert clear / 2000 <= 0.06


def test_the_best_of_many_like_variants_is_seldom_called_a_winner():
    chance = random.Random(1)

    def has_a_winner():
        made = [
            t for x in "abcdef" for n in range(12) for t in trials(f"{n}", [chance.random()], x)
        ]
        return any(duel.clear for duel in results_of(sweep(made)).duels)

    assert sum(has_a_winner() for _ in range(150)) <= 150 * 0.05


@pytest.mark.parametrize("reference", [None, "bare", "full"])
def test_winning_every_task_is_a_clear_answer_though_no_task_alone_is(reference):
    made = [t for x in TASKS for t in [*trials(x, [1] * 3, "full"), *trials(x, [0] * 3, "bare")]]
    run = sweep(made, reference=reference)

    text = render(run)

    assert headline(run) == "Measured: 2 variants on 8 tasks; full beats bare on 8 of 8 tasks"
    assert "noise" not in text
    assert ("beats it on 8 of 8 tasks" in text) == (reference == "bare")


def test_five_tasks_are_too_few_and_one_huge_lead_outweighs_nothing():
    few = [t for x in TASKS[:5] for t in [*trials(x, [1], "full"), *trials(x, [0], "bare")]]
    uneven = [t for x in TASKS for t in [*trials(x, [0.5], "full"), *trials(x, [0.51], "bare")]]
    uneven[0].reward, uneven[1].reward = 1, 0

    assert "beats" not in render(sweep(few))
    assert "full beats" not in read(render(sweep(uneven))).text


@pytest.mark.parametrize("flags", [[], ["--reference", "bare"]])
def test_a_reference_applies_to_each_model(repo, flags):
    agents = {"bare": suites.agent("true"), "full": suites.agent("touch done")}
    repo.commit(
        {"fairtrial.yml": suites.config(**agents, **({} if flags else {"reference": "bare"}))}
    )

    result = repo.run("--models", "m1,m2", *flags)
    again = repo.fairtrial("report", result.out, "--reference", "bare")

    rows = read(result.markdown).table("Against bare", "Reward")
    assert {row["Variant"]: row["Against bare"][:5] for row in rows} == {
        "bare@m1": "",
        "bare@m2": "",
        "full@m1": "+1.00",
        "full@m2": "+1.00",
    }
    assert again.status == 0


def test_a_cost_that_rose_on_every_task_is_one_line_near_the_top():
    base, head = (Usage(input=n, cache_read=0, cost_usd=n / 1e4) for n in (1000, 1300))
    run = paying({"usage": base}, {"usage": head})

    text = render(run)

    assert (len(run.changes), run.verdict) == (16, "no-regression-found")
    assert text.splitlines()[4] == (
        "**Across tasks:** no drop found; 30% dearer (8 of 8 tasks); "
        "30% more tokens (8 of 8 tasks)."
    )
    assert "Other changes" not in text


def test_a_cost_on_few_tasks_may_be_chance():
    run = paying({"usage": runs.usage(0.1)}, {"usage": runs.usage(0.2)}, TASKS[:3])

    assert "100% dearer (3 of 3 tasks, which may be chance)" in render(run)


def test_the_prompt_cache_cannot_fake_a_cost():
    cold = Usage(cache_write=10_000, cache_read=0, cost_usd=0.125)
    warm = Usage(cache_write=0, cache_read=10_000, cost_usd=0.01)
    first = {"usage": Usage(cost_usd=0.125), "started": runs.NOON}
    second = {"usage": Usage(cost_usd=0.01), "started": runs.NOON + timedelta(minutes=1)}

    assert "about the same cost" in render(paying({"usage": warm}, {"usage": cold}))
    assert "which may be chance" in render(paying(second, first)), "this agent hides its cache"


@pytest.mark.parametrize(("earlier", "said"), [("base", True), ("older", False)])
def test_history_gives_the_cost_only_of_the_very_base(earlier, said):
    arms = {"base": "base", "head": "head"}
    cell = {"variant": "claude", "fingerprints": arms, "variant_fingerprints": arms}
    past = {"variant": "claude", "variant_fingerprint": earlier, "uncached_usd": 0.1}
    plan = RunPlan(
        cells=[PlannedCell(task=task, **cell) for task in TASKS],
        guides=[PastResult(task=task, **past) for task in TASKS],
    )
    made = [t for task in TASKS for t in trials(task, [1], usage=Usage(uncached_usd=0.05))]

    text = render(comparison(made, plan=plan))

    assert ("50% cheaper than in earlier runs (8 of 8 tasks)" in text) == said


def test_a_small_drop_on_every_task_is_told_unless_failures_chose_the_tasks():
    made = [t for x in TASKS for t in [*trials(x, [0.8], arm="base"), *trials(x, [0.75])]]
    unpaired = trials("passed-at-once", [1])

    assert "worse on 8 of 8 tasks, though no drop" in first_screen(render(comparison(made)))
    assert "Across tasks" not in render(comparison(made + unpaired))
