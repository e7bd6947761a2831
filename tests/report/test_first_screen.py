"""What a reviewer who has never heard of fairtrial reads first."""

import json

import pytest

from fairtrial.guards.redaction import SECRETS
from fairtrial.records.change import Hunk, RuledOut
from fairtrial.records.failure import Failure
from fairtrial.records.history import PastResult
from fairtrial.records.parts import LoadFailure
from fairtrial.records.plan import PlannedCell, RunPlan
from fairtrial.records.run import TaskInfo
from fairtrial.records.trial import Expectation, Skills
from fairtrial.records.verdict import Untested
from fairtrial.report.markdown import headline, render
from fairtrial.report.terminal import summary
from tests.report import runs
from tests.report.reading import first_screen, read
from tests.report.runs import comparison, trials
from tests.verdict.project import Project, breaking

PAIR = [*trials("fix-login", [1], arm="base"), *trials("fix-login", [1])]


def test_a_real_alert_says_what_changed_was_tested_happened_and_is_to_do(repo):
    project = Project(repo, tasks=["mend-the-door"])
    project.behave(breaking("mend-the-door"))

    result = project.compare()

    screen = first_screen(result.markdown)
    n = result.report["alerts"][0]["head_n"]
    expected = [
        "What changed: behaviour.sh (at line 1).",
        f"What was tested: the coding agent bot worked on 1 task, in {n} trials with this change",
        f"What happened: Task mend-the-door passed {n} of {n} trials before this change, and 0 of",
        "The agent was asked: “mend-the-door”",
        "@@ behaviour.sh, line 1 @@\n- touch done\n+ case $task in mend-the-door)",
        "What to do: Undo or reword behaviour.sh:1",
    ]
    places = [screen.find(words) for words in expected]
    assert -1 not in places and places == sorted(places), screen
    assert "n=" not in result.markdown
    hashes = [info["files"]["behaviour.sh"][:7] for info in result.report["variants"]]
    assert not any(each in result.markdown for each in hashes)


def test_a_green_comment_says_what_it_rules_out_and_what_it_left_alone():
    bounds = [
        {"metric": "rule", "rule": "uv", "head": 1, "head_n": 4, "floor": 0.56, "drop": 0.39},
        {"metric": "score", "task": "a", "head": 0.8, "head_n": 3, "floor": 0.7, "drop": 0.12},
        {"metric": "reward", "task": "b", "head": 0, "head_n": 1, "floor": 0, "drop": 0.5},
    ]
    run = runs.deleted_rule(
        verdict="no-regression-found",
        alerts=[],
        uncovered=[Hunk(file="CLAUDE.md", line=3, added=["Be very brief."])],
        ruled_out=[RuledOut(variant="claude", **each) for each in bounds],
    )
    run.tasks += [TaskInfo(name="far"), TaskInfo(name="off"), TaskInfo(name="x", quarantined="y")]

    screen = first_screen(render(run))

    for expected in [
        "What changed: CLAUDE.md (in 2 places).",
        "- Be brief.\n+ Be very brief.",
        "Looked closely at the rule uv-not-pip. CLAUDE.md:41 holds the words that it tests.",
        "Not run: 2 tasks that this change cannot affect.",
        "No rule checks the changed instructions at CLAUDE.md:3. That fails nothing.",
        "Rule uv: kept in 4 of 4 trials, which rules out a drop from 95% to below 56% of trials.",
        "Task a: a judge score of 0.80 over 3 trials, which rules out a drop of more than 0.12.",
        "Task b: passed 0 of 1 trial, which is too little to rule out any drop.",
        "What to do: Nothing is needed. To test the instructions",
    ]:
        assert expected in screen


def test_where_history_stands_in_for_the_base_no_column_is_empty():
    cell = PlannedCell(task="a", variant="claude", fingerprints={"base": "1", "head": "2"})
    plan = RunPlan(cells=[cell], guides=[PastResult(task="a", variant="claude", rewards=[1])])

    comment = read(render(comparison(trials("a", [1]), plan=plan)))

    assert "in 1 trial with this change. Earlier runs show" in comment.text
    assert comment.table("Task") == [{"Task": "a", "After": "passed 1 of 1"}]


@pytest.mark.parametrize("answered", [("base", "head"), ("head",), ()])
def test_both_models_are_named_when_a_settings_file_changes_the_model(answered):
    models = {"base": "claude-opus-4-7", "head": "claude-haiku-4-5"}
    old, new = ([json.dumps({"env": {}, "model": model})] for model in models.values())
    variants = [
        each.model_copy(update={"model": None, "files": {".claude/settings.json": each.arm}})
        for each in runs.arms()
    ]
    made = [
        trial.model_copy(update={"answered_by": models[trial.arm]})
        for trial in PAIR
        if trial.arm in answered
    ]
    hunks = [Hunk(file=".claude/settings.json", removed=old, added=new)] * (len(answered) < 2)
    run = comparison(made, variants=variants, hunks=hunks)

    for text in (first_screen(render(run)), summary(run)):
        assert "the model, from claude-opus-4-7 to claude-haiku-4-5." in text


def test_a_model_that_is_known_in_one_arm_only_has_not_changed():
    variants = [each.model_copy(update={"model": None}) for each in runs.arms()]
    run = comparison(trials("a", [1], answered_by="claude-opus-4-7"), variants=variants)

    assert "What changed: CLAUDE.md.\n" in first_screen(render(run))


def test_a_long_reworded_line_shows_the_words_that_changed_and_a_large_change_is_cut():
    start = "Some words. " * 40
    reworded = Hunk(file="CLAUDE.md", removed=[f"{start}Always."], added=[f"{start}Never."])
    more = [Hunk(file="CLAUDE.md", line=line, added=["x"] * 40) for line in range(5, 55)]

    screen = first_screen(render(runs.regression(hunks=[reworded, *more])))

    assert "words. Always.\n" in screen and "words. Never.\n" in screen
    assert "… and 49 more changed places" in screen


@pytest.mark.parametrize(("kind", "name"), [("skill", "tidy"), ("settings", "settings.json")])
def test_a_part_that_the_change_broke_is_in_the_heading_of_any_verdict(kind, name):
    failure = LoadFailure(kind=kind, name=name, detail="It cannot be parsed.")
    broken = Untested(what=failure.title, why="", reason="not-loaded", variant="claude")
    untested = [Untested(what="other", why="", reason="skill-unused"), broken]
    regressed = runs.regression(untested=untested, variants=runs.arms(load_failures=[failure]))

    assert headline(regressed).endswith(f"on fix-login; {failure.title} failed to load")
    assert f"What to do: Mend {failure.title}, which" in first_screen(render(regressed))
    assert headline(comparison(PAIR, "inconclusive", untested=untested)) == (
        f"Not tested: {failure.title} failed to load"
    )


@pytest.mark.parametrize(
    ("reason", "advice"),
    [
        ("skill-unused", "Add an eval in the skill's evals/evals.json"),
        ("rule-unmet", "Add a task under tasks"),
        ("not-sent", "If it is meant to steer the agent, move it"),
    ],
)
def test_what_was_not_tested_comes_with_what_to_add(reason, advice):
    run = comparison(PAIR, "inconclusive", untested=[Untested(what="x", why="So.", reason=reason)])

    assert f"Not tested: x. So. {advice}" in first_screen(render(run))


def test_a_rule_that_no_trace_can_answer_needs_other_terms_and_no_new_task():
    made = trials("a", [1], rules={"uv": None}, unknown_rules={"uv": "trace"})
    untested = [Untested(what="uv", why="So.", reason="rule-unmet", variant="claude")]

    screen = first_screen(render(comparison(made, "inconclusive", untested=untested)))

    assert "So. Write the rule in terms of the changed files" in screen


def test_colour_codes_are_stripped_and_hide_no_secret():
    SECRETS.add("made-up-secret-in-colour")
    stderr = "\x1b[1;31mError:\x1b[0m \x1b]8;;http://x\x07bad made-up-\x1b[Ksecret-in-colour"
    crashed = Untested(what="claude", why="", reason="crashed", variant="claude")
    made = trials("a", [0], exit_status=1, stderr_tail=stderr)
    made += trials("b", [None], status="error", error=Failure.of("crash", "\x1b[2mdim\x1b[22m"))
    run = comparison(made, "inconclusive", untested=[crashed])

    for text in (read(render(run)).text, summary(run)):
        assert "Error: bad " in text and " dim. " in text
        assert "in-colour" not in text and "\ufffd" not in text


def test_one_cause_gives_one_recommendation():
    run = runs.regression()
    run.trials += [*trials("also", [1] * 6, arm="base"), *trials("also", [0] * 6)]
    run.alerts.insert(0, runs.finding("also"))
    for trial in run.trials:
        lost = trial.task == "fix-login" and trial.arm == "head"
        used = ["login"] * (trial.task == "fix-login" and not lost)
        trial.skills = Skills(installed=["login"], used=used)
        trial.failure_modes = ["skipped-tests", *["gave-up"] * lost]
        trial.expectations = [Expectation(rule="changed auth.py", met=not lost)]

    text = read(render(run)).text

    assert "Recommendations (1)" in text
    assert "Critical, skills: The skill login is no longer used" in text
    assert "also show: the task fails more often; the agent broke the rule" in text
    assert "ran no tests" not in text, "the base has that habit too"
    assert "What to do: Check that the skill login" in text


def test_advice_in_the_action_names_nothing_of_the_command_line():
    errors = [Failure.of(cause, "No.") for cause in ("credential", "throttling", "quota")]
    made = [t for x in errors for t in trials(x.cause, [None], status="error", error=x)]
    run = comparison(made, "incomplete", front="action", stopped="Ended.")

    screen = first_screen(render(run))

    assert "rerun the job" in screen and "the input jobs" in screen
    assert "--resume" not in screen and "--jobs" not in screen


def test_trend_after_only_comparisons_and_replay_of_reverted_edits_name_the_cause(repo):
    project = Project(repo, tasks=["a"])
    project.behave("touch done # reworded")
    result = project.push()
    repo.git("checkout", "--", ".")

    trend = repo.fairtrial("trend", "--history", project.history)
    replay = repo.fairtrial("replay", result.out, "a__bot__head__1")

    assert "holds only comparisons" in trend.stderr and "without `--base`" in trend.stderr
    assert "measured uncommitted edits" in replay.stderr
    assert "at commit" not in replay.stderr
