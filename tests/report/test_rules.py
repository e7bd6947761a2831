"""Each rule has its own rate, row, chart, trend and alert."""

import pytest

from fairtrial.records.rules import RuleInfo
from fairtrial.records.run import TaskInfo
from fairtrial.report.charts.catalogue import catalogue
from fairtrial.report.compose import results_of
from fairtrial.report.markdown import headline, render
from fairtrial.report.terminal import summary
from tests.advice.test_advice import pytest_on
from tests.report import runs
from tests.report.reading import first_screen, read
from tests.report.runs import comparison, finding, sweep, trials
from tests.support import suites


def answering(task, answers, variant="claude", arm="head", rule="uv"):
    made = trials(task, [1] * len(answers), variant, arm)
    for trial, answer in zip(made, answers, strict=True):
        trial.rules = {rule: None if answer == "unknown" else answer}
        trial.unknown_rules = {rule: "judge"} if answer == "unknown" else {}
    return made


def test_a_rules_alert_shows_the_prompt_the_evidence_and_the_line_that_it_tests(repo):
    result = runs.report(repo, runs.deleted_rule())

    for text in (first_screen(result.markdown), result.stdout):
        for expected in [
            "Regressed: claude got worse at keeping the rule uv-not-pip",
            "Rule uv-not-pip was kept in 6 of 6 trials before this change, and 1 of 5 with it.",
            "in the task add-dependency: “Add a library that parses dates.”",
            "What broke it: pip install arrow",
            "- Use uv, never pip.",
            "What to do: Restore the instruction that the rule uv-not-pip tests",
            "kept 1 of 5; did not come up in 1",
        ]:
            assert expected in text
        assert "Be very brief" not in text
    comment = read(result.markdown)
    assert [row["Result"] for row in comment.table("Rule")] == ["🔴 regressed", ""]
    assert "Result" not in comment.table("Task")[0], "the tasks still pass"
    assert "charts/rules.png" in comment.addresses and (result.out / "charts/rules.png").exists()
    assert "Broke the rule: pip install arrow" in (result.out / "report.html").read_text()
    assert "1 failed" in pytest_on(result.out / "evals")


def test_a_real_pull_request_that_deletes_an_instruction_is_told_which_line(repo):
    rules = {
        "log": {
            "source": "Keep a log",
            "when": {"changed": ["done"]},
            "require": {"changed": ["log"]},
        },
        "no-pip": {"forbid": {"ran": ["pip install"]}},
    }
    bot = suites.agent("touch done; grep -q log CLAUDE.md && touch log; true", files=["CLAUDE.md"])
    config = suites.config([suites.task(prompt="Finish it.")], bot=bot, rules=rules)
    repo.commit({"fairtrial.yml": config, "CLAUDE.md": "Hello.\nBe calm.\nKeep a log.\n"})
    repo.write({"CLAUDE.md": "Good day.\nBe calm.\n"})

    result = repo.run("--base", "main")

    screen = first_screen(result.markdown)
    assert "got worse at keeping the rule log\n" in screen
    assert "“Finish it.”" in screen and "What broke it: nothing shows that it changes log" in screen
    assert "- Keep a log." in screen and "Good day" not in screen
    assert "checked against 1 rule." in screen and "seen to keep or break: no-pip." in screen


def test_a_sweep_tells_the_four_answers_apart_and_adds_them_up_over_tasks():
    made = [
        *answering("a", [True, False, None]),
        *answering("b", [True, "unknown"]),
        *answering("a", [None, None], "bare"),
    ]

    text = render(sweep(made))

    assert {row["Variant"]: row["Trials"] for row in read(text).table("Rule")} == {
        "claude": "kept 2 of 3; did not come up in 1; unknown in 1",
        "bare": "did not come up in 2",
    }
    assert "Unknown is not broken" in text
    (chart,) = [each for each in catalogue(results_of(sweep(made))) if each.kind == "rules"]
    marks = dict(zip(chart.series, chart.rows[0].marks, strict=True))
    assert (marks["claude"].mean, len(marks["bare"])) == (pytest.approx(2 / 3), 0)


def test_a_rules_trend_adds_up_its_tasks():
    earlier = [{"task": task, "figures": {"rule:uv": [1, 1]}} for task in "ab"]
    run = sweep(
        [*answering("a", [True, False]), *answering("b", [False])], trend=[runs.past(1, earlier)]
    )

    (row,) = read(render(run)).table("Metric")

    assert [*row.values()] == ["all tasks", "rule uv", "4 of 4", "1 of 3", "−0.67"]
    assert [each.kind for each in catalogue(results_of(run))][-1] == "trend"


def test_a_changed_rule_starts_a_new_row_of_the_trend():
    earlier = [{"task": "a", "figures": {"rule:uv": [1]}, "rules": {"uv": "as it was"}}]
    run = sweep(answering("a", [False]), trend=[runs.past(1, earlier)])

    rows = read(render(run)).table("Metric")

    assert [[*row.values()][2:] for row in rows] == [["1 of 1", ""], ["", "0 of 1"]]


def test_an_alert_says_when_it_counts_fewer_trials_than_the_rules_row():
    run = runs.deleted_rule()
    run.trials += answering("only-after", [True], rule="uv-not-pip")

    screen = first_screen(render(run))

    assert "1 of 5 with it, on the tasks where both can be compared." in screen
    assert "kept 2 of 6" in screen


def test_300_rules_leave_the_first_screen_short_and_the_comment_whole():
    run = runs.deleted_rule(rules=300)
    run.rules += [RuleInfo(name=f"rule-{n}", summary="does as it is told " * 9) for n in range(299)]

    text = render(run)

    assert len(text) < 30_000 and "Too long for a comment" not in text
    assert "Of 300 rules, with this change: 299 always kept, 1 broken" in first_screen(text)
    assert [row["Rule"] for row in read(text).table("Rule")] == ["uv-not-pip"]
    assert "All 300 rules" in text and "200 more in report.html" in text
    assert len(summary(run).splitlines()) < 60


def test_many_broken_rules_are_counted_in_the_heading_and_fit():
    names = [f"rule-{n}" for n in range(300)]
    made = [
        *trials("a", [1] * 6, arm="base", rules=dict.fromkeys(names, True)),
        *trials("a", [0] * 6, rules=dict.fromkeys(names, False)),
    ]
    alerts = [finding("a"), *(finding("a", metric="rule", rule=name) for name in names)]
    run = comparison(made, "regressed", alerts=alerts)

    assert headline(run) == "Regressed: claude got worse on a and at keeping 300 rules"
    assert len(render(run)) < 60_000 and len(first_screen(render(run))) < 3000


@pytest.mark.parametrize(
    ("base", "head", "confirmed", "answer"),
    [
        ([False] * 4, [True] * 4, True, "Yes: kept 4 of 4 with this change, 0 of 4 without it."),
        ([False], [True], False, "It looks better, but that is not confirmed: kept 1 of 1"),
        ([True], [True], False, "No difference seen: kept 1 of 1 with this change, 1 of 1 without"),
        ([True], [False], False, "It looks worse: kept 0 of 1"),
        ([], [True], False, "Cannot tell: kept 1 of 1 with this change, and there is no result"),
        ([None], [None], False, "Cannot tell: did not come up in 1."),
    ],
)
def test_the_comment_says_whether_a_new_rule_helps(base, head, confirmed, answer):
    run = comparison(
        [*answering("a", base, arm="base"), *answering("a", head)],
        rules=[RuleInfo(name="uv", new=True)],
        improvements=[finding("a", metric="rule", rule="uv", base=0, head=1)] * confirmed,
    )

    screen = first_screen(render(run))

    assert "Does it help?" in screen and f"New rule uv. {answer}" in screen


def test_the_comment_says_whether_the_change_helps_on_a_new_task():
    made = [*trials("pdf", [0, 0], arm="base"), *trials("pdf", [1, 1])]

    screen = first_screen(render(comparison(made, tasks=[TaskInfo(name="pdf", new=True)])))

    assert "New task pdf. It looks better, but that is not confirmed: passed 2 of 2" in screen
