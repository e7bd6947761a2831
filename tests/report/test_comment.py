"""The comment on a comparison."""

import pytest

from fairtrial.records.failure import Failure
from fairtrial.records.run import TaskInfo, VariantInfo
from fairtrial.records.trial import Skills
from fairtrial.records.usage import Usage
from fairtrial.records.verdict import Gap, Gate
from fairtrial.report.markdown import Links, headline, render, render_running
from tests.report import runs
from tests.report.reading import first_screen, read
from tests.report.runs import comparison, finding, judgement, report, trials

PAIR = [*trials("fix-login", [1], arm="base"), *trials("fix-login", [1])]
REFUSED = {"status": "error", "error": Failure.of("credential", "401 token expired")}


def test_the_first_screen_gives_the_verdict_and_its_reason(repo):
    run = runs.regression(variants=runs.arms(model="claude-haiku-4-5", agent_version="2.2.0"))
    for trial in run.trials:
        used = ["run-tests"] * (trial.arm == "base")
        trial.skills = Skills(installed=["run-tests"], used=used)
        trial.add_judgement(judgement(0.9 if trial.reward else 0.2))

    result = report(repo, run)

    assert result.markdown.startswith("### 🔴 Regressed: `claude` got worse on `fix-login`\n")
    screen = first_screen(result.markdown)
    for expected in [
        "9f2c1ab against base 41d07e3 · 15 of 15 trials scored",
        "Task fix-login passed 6 of 6 trials before this change, and 0 of 6 with it.",
        "What changed: CLAUDE.md; ",
        "the model, from claude-sonnet-4-6 to claude-haiku-4-5",
        "the CLI version, from 2.1.0 to 2.2.0",
        "run-tests: used in 6 of 6 trials before, 0 of 6 after",
        "Judge: correctness 2/10: On correctness.",
        "FAILED test_login.py::test_redirect",
    ]:
        assert expected in screen
    assert read(result.markdown).table("Task", "Before")[0] == {
        "Task": "fix-login",
        "Before": "passed 6 of 6",
        "After": "passed 0 of 6",
        "Judge": "0.90 → 0.20",
        "Result": "🔴 regressed",
    }
    assert "Regressed: claude got worse on fix-login\nWrote " in result.stdout
    assert "Skills that no task used" not in result.markdown, "the base used it"
    assert "1111111" not in result.markdown, "a file's hash looks like a commit"
    skills = read(result.markdown).table("Skill")
    assert [[*row.values()][2:] for row in skills] == [
        ["base", "7", "unknown", "7"],
        ["head", "8", "unknown", "0"],
    ]
    candidates = [path.name for path in (result.out / "evals").iterdir()]
    assert candidates and all(f"`evals/{name}`" in result.markdown for name in candidates)


@pytest.mark.parametrize(
    ("run", "line"),
    [
        (comparison(PAIR), "No regression found on 1 task"),
        (comparison([], "unaffected"), "Unaffected: nothing under test changed, so no agent ran"),
        (comparison(PAIR[1:], "measured"), "Measured: claude on 1 task"),
        (
            comparison(PAIR, "improved", improvements=[finding()]),
            "Improved: claude got better on fix-login",
        ),
        (
            comparison(PAIR, "inconclusive", suspects=[finding()]),
            "Inconclusive: claude may be worse on fix-login",
        ),
        (
            comparison(PAIR, "regressed", alerts=[finding(metric="cost")], accepted=True),
            "Regressed, accepted as intended: claude got dearer on fix-login",
        ),
        (
            comparison(PAIR, "regressed", alerts=[finding(task) for task in "abc"]),
            "Regressed: claude got worse on 3 tasks",
        ),
        (
            comparison([PAIR[0], *trials("fix-login", [None], **REFUSED)], "incomplete"),
            "Incomplete: 1 of 2 trials had an error (credential)",
        ),
        (comparison(PAIR, "incomplete", missing_shards=[2]), "Incomplete: 1 shard did not report"),
        (comparison([], "incomplete", stopped="Ended."), "Incomplete: stopped after 0 trials"),
    ],
)
def test_the_first_line_is_the_verdict(run, line):
    assert headline(run) == line
    assert read(render(run).splitlines()[0]).text.strip().endswith(f" {line}")


def test_an_error_is_no_zero_and_comes_with_its_remedy():
    made = [*trials("fix-login", [1], arm="base"), *trials("fix-login", [None] * 2, **REFUSED)]
    gaps = [Gap(task=task, variant="claude", arm="head") for task in ("fix-login", "never-run")]

    text = render(comparison(made, "incomplete", gaps=gaps, planned=8, stopped="Token refused."))

    screen = first_screen(text)
    assert "1 of 8 trials scored" in screen
    assert "Stopped early. Token refused." in screen
    assert "2 trials not scored (credential): claude on fix-login. 401 token expired." in screen
    assert "Create a new token or key" in screen
    assert "No score for claude on never-run." in screen
    assert read(text).table("After")[0]["After"] == "no score"
    assert "0.00" not in text


def test_one_trial_is_preliminary_and_no_spread_is_ever_zero():
    made = [
        *trials("once", [0.8], arm="base"),
        *trials("once", [0.8]),
        *trials("often", [0.5, 0.5], arm="base"),
        *trials("often", [0.4, 0.6, 0.8]),
    ]

    text = render(comparison(made))

    figures = {row["Task"]: (row["Before"], row["After"]) for row in read(text).table("Before")}
    assert figures == {
        "once": ("0.80 (1 trial)", "0.80 (1 trial)"),
        "often": ("0.50 (2 trials)", "0.60 ±0.20 (3 trials)"),
    }
    assert "preliminary" in text


def test_lesser_findings_are_shown_as_what_they_are():
    run = runs.regression(
        suspects=[finding("add-flag", base_n=2, head=0.5, head_n=2)],
        improvements=[finding("rename", metric="score", base=0.4, head=0.9)],
        drift=[finding(task, base_n=5, head_n=2) for task in ("old", "older")],
        changes=[finding(metric="seconds", base=30, head=300, base_n=1)],
    )
    run.trials += trials("rename", [1], arm="base", scores=[0.4])

    text = read(render(run)).text

    for expected in [
        "not confirmed: Task add-flag passed 2 of 2 trials before this change, and 1 of 2 with",
        "Confirmed better: Task rename, judge score usually higher: 0.40 before this change (6",
        "did not cause:\n\nTask old passed 5 of 5 trials in earlier runs, and 0 of 2 now",
        "fix-login, time: 30 s before this change (1 trial), 5.0 min with it (6 trials).",
    ]:
        assert expected in text


def test_an_alert_on_scores_or_costs_claims_only_what_usually_happens():
    alerts = [finding(metric="score"), finding(metric="cost", head=2)]
    paid = {"scores": [0.5], "usage": Usage(cost_usd=1)}
    made = [*trials("fix-login", [1], arm="base", **paid), *trials("fix-login", [1], **paid)]

    screen = first_screen(render(comparison(made, "regressed", alerts=alerts)))

    assert "judge score usually lower: 1.00 before this change (6 trials), 0.00 with it" in screen
    assert "cost usually higher: $1.00 before this change (6 trials), $2.00 with it" in screen


def test_a_verdict_short_of_an_alert_says_what_it_lacks():
    open_case = comparison(PAIR, "inconclusive", suspects=[finding()], trials_to_settle=14)
    clear = comparison(PAIR, could_have_missed="A task that now fails half the time.")

    assert "About 14 more trials would settle it" in first_screen(render(open_case))
    assert "could have missed: A task that now fails half" in first_screen(render(clear))


def test_whatever_qualifies_the_figures_is_disclosed():
    unseen = judgement(0.5, left_out=["package-lock.json"])
    unread = judgement(0).model_copy(update={"score": None, "error": "No readable reply."})
    made = [
        *trials("fix-login", [1, 1], arm="base", reused=True),
        *trials("fix-login", [1], timed_out=True, scores=[unseen], flags=["Edited conftest.py."]),
        *trials("fresh", [1], scores=[unread], capped="tokens"),
    ]
    run = comparison(
        made,
        ignored_edits=["task fresh was edited"],
        notices=["The ledger is not kept."],
        tasks=[TaskInfo(name="fresh", new=True), TaskInfo(name="flaky", quarantined="until May")],
        variants=[VariantInfo(name="codex", skipped="unchanged"), VariantInfo(name="pi", new=True)],
        gate=Gate(rule="threshold"),
        sandbox="local",
    )

    text = read(render(run)).text

    for expected in [
        "4 of 4 trials scored (2 reused)",
        "Edited conftest.py (1 trial: claude on fix-login).",
        "Timed out, and graded on what was left (1 trial",
        "Stopped at a cap: tokens",
        "Not shown to the judge in 1 trial: package-lock.json.",
        "The judge gave no score to 1 trial. No readable reply.",
        "cannot grade itself: task fresh was edited.",
        "New task fresh. Cannot tell: passed 1 of 1 with this change",
        "New variants, with no base to compare with: pi.",
        "flaky is quarantined and was not run: until May.",
        "Not run: codex (unchanged).",
        "The ledger is not kept.",
        "Gate: any drop of 0.10",
        "Local sandbox, with no isolation",
    ]:
        assert expected in text
    assert [row["Result"] for row in read(render(run)).table("Result")] == ["new", "2 reused"]


@pytest.mark.parametrize(
    ("fields", "spend"),
    [
        ({"billing": "api", "usage": runs.usage(0.5)}, "agents $1.00 (API billing)"),
        (
            {"billing": "subscription", "usage": runs.usage(0.5), "retry_usage": runs.usage(0.25)},
            "agents $1.50 (subscription, API equivalent)",
        ),
        ({"billing": "api", "usage": Usage(output=9)}, "agents cost unknown (API billing)"),
        (
            {"usage": runs.usage(0.5), "scores": [judgement(1, usage=runs.usage(0.1))] * 2},
            "agents $1.00, judge $0.20",
        ),
    ],
)
def test_spend_names_the_billing_and_leaves_out_reused_trials(fields, spend):
    made = [*trials("a", [1, 1], arm="base", reused=True, **fields), *trials("a", [1, 1], **fields)]

    assert render(comparison(made)).splitlines()[2].endswith(f" · {spend}")


def test_judge_noise_stands_apart_from_the_spread_between_attempts():
    steady_judge = [judgement(0.2, {"clarity": [2, 2]}), judgement(0.8, {"clarity": [8, 8]})]
    steady_agent = [judgement(0.5, {"clarity": [2, 8]}), judgement(0.5, {"clarity": [8, 2]})]
    made = [*trials("a", [1, 1], scores=steady_judge), *trials("b", [1, 1], scores=steady_agent)]

    rows = read(render(comparison(made))).table("Judge noise")

    assert [(row["After"], row["Judge noise"], row["Min to max"]) for row in rows] == [
        ("0.50 ±0.42 (2 trials)", "0.00", "0.20–0.80"),
        ("0.50 (2 trials)", "0.42", "0.20–0.80"),
    ]


def test_scores_of_different_judges_are_never_compared():
    made = [
        *trials("a", [None], arm="base", scores=[judgement(0.9, model="another")]),
        *trials("a", [None] * 3, scores=[0.4, 0.4, judgement(1, fingerprint="other")]),
    ]
    made[1].judgements.insert(0, judgement(0.45, model="earlier"))

    comment = read(render(comparison(made)))

    assert comment.table("Task")[0]["Judge, after"] == "0.40 (2 trials)"
    assert not any("Change" in table[0] for table in comment.tables)
    assert "Left out: 1 score by another judge or rubric" in comment.text
    assert "agree within 0.10 on 1 of 1 trial" in comment.text


def test_text_bars_stand_in_for_a_chart_with_no_address():
    address = "https://github.example/o/r/blob/abc/change.png?raw=true"

    without = render(runs.regression())
    linked = render(runs.regression(), Links(charts={"change.png": address}))

    assert f"fix-login  before  {'█' * 20} 1.00\n           after   {'░' * 20} 0.00" in without
    assert read(without).addresses == []
    assert read(linked).addresses == [address, address]
    assert "█" not in linked


def test_200_tasks_of_4_variants_fit_by_dropping_whole_sections():
    made = [
        trial
        for task in range(200)
        for variant in ("claude", "codex", "gemini", "pi")
        for arm, reward in (("base", 1), ("head", 0))
        for trial in trials(f"a-task-with-a-long-name-{task}", [reward], variant, arm, [0.5])
    ]
    for trial in made:
        trial.check_tail = f"{trial.task} {'x' * 300}\n" * 20
    alerts = [finding(each.task, each.variant) for each in made if each.arm == "head"]
    run = comparison(made, "regressed", alerts=alerts)

    for limit in (60_000, 9_000):
        text = render(run, Links(artifact="https://github.example/artifact"), limit=limit)

        assert len(text) <= limit
        assert text.startswith("### 🔴 Regressed: 4 variants got worse on 200 tasks")
        assert text.count("<details>") == text.count("</details>")
        assert "in report.html: " in text and "All 200 tasks" in text.rpartition("report.html")[2]
        assert text.endswith("(https://github.example/artifact)</sub>\n")
        assert [row["Worse"] for row in read(text).table("Worse")] == ["200"] * 4


def test_a_run_under_way_says_so_and_shows_no_verdict():
    links = Links(run="https://github.example/run", pushed="abcdef0123")

    text = render_running(runs.regression(suite="docs"), links)

    assert text.startswith("### ⏳ Running")
    assert "Agent benchmark `docs` of `abcdef0` against base `41d07e3`" in text
    assert "Regressed" not in text
    assert read(text).addresses == [links.run]
