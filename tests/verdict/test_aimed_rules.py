"""Rules as tests: a changed line points at its rule, through the command line."""

import pytest

import fairtrial
from tests.support import suites
from tests.verdict.project import outcome

NOTES = """# Notes

- Add an entry to CHANGELOG.md
  for every change that users can see.
- Never leave scratch files.

Be brief.
"""
AGENT = """read task; echo $task >> {calls}; touch done
case $task in code*) mkdir src; touch src/new; grep -q CHANGELOG NOTES.md && touch CHANGELOG.md;;
esac
grep -q scratch NOTES.md || touch scratch.tmp
grep -q README NOTES.md && touch README.md
true"""
RULES = {
    "changelog": {
        "source": "Add an entry to CHANGELOG.md",
        "when": {"changed": "src/"},
        "require": {"changed": "CHANGELOG.md"},
    },
    "tidy": {"source": "Never leave scratch files", "forbid": {"changed": "*.tmp"}},
}
README = {"readme": {"source": "Keep the README true", "require": {"changed": "README.md"}}}


class Project:
    def __init__(self, repo, tasks=("code", "docs"), **config):
        self.repo, self._calls = repo, repo.path.parent / "calls"
        self.history = repo.path.parent / "history"
        self._calls.touch()
        bot = suites.agent(AGENT.format(calls=self._calls), files=["NOTES.md"])
        tasks = [suites.task(name, prompt=name) for name in tasks]
        self.config = suites.config(tasks, bot=bot, rules=RULES, **config)
        self.base = repo.commit({"fairtrial.yml": self.config, "NOTES.md": NOTES})

    def edit(self, old, new):
        assert old in NOTES
        self.repo.write({"NOTES.md": NOTES.replace(old, new)})

    def compare(self, *args):
        return self.repo.run("--base", self.base, "--jobs", 1, *args)

    def calls(self):
        tasks = self._calls.read_text().split()
        self._calls.write_text("")
        return {task: tasks.count(task) for task in tasks}


def rules_of(result, kind):
    return [(each["metric"], each["rule"], each["task"]) for each in result.report[kind]]


def test_a_deleted_rule_is_an_alert_though_every_check_passes(repo):
    project = Project(repo)
    project.edit("Add an entry to CHANGELOG.md", "Say what you did")
    result = project.compare()
    assert outcome(result) == (5, "regressed")
    assert rules_of(result, "alerts") == [("rule", "changelog", "code")]
    assert {trial["reward"] for trial in result.trials} == {1}
    assert {t["rules"]["changelog"] for t in result.trials if t["task"] == "docs"} == {None}
    assert "The base's rule still applies" in result.output


def test_a_rule_that_breaks_on_many_tasks_is_one_alert_with_their_evidence_added_up(repo):
    project = Project(repo, tasks="abcde")
    project.edit("- Never leave scratch files.\n", "")
    (alert,) = (result := project.compare()).report["alerts"]
    assert (alert["rule"], alert["base"], alert["head"]) == ("tidy", 1, 0)
    assert alert["head_n"] >= 5
    assert result.report["suspects"] == []


def test_a_reworded_rule_gets_more_trials_where_it_comes_up_and_says_what_they_rule_out(repo):
    project = Project(repo)
    project.edit("that users can see", "that a user might notice")
    plan = repo.fairtrial("plan", "--base", project.base).output
    assert "NOTES.md:4: rule changelog. The change touches this rule's `source`." in plan
    assert "at most 60" in plan
    result = project.compare()
    assert outcome(result) == (0, "no-regression-found")
    calls = project.calls()
    assert calls["docs"] == 2 and calls["code"] >= 6
    (bound,) = result.report["ruled_out"]
    assert (bound["rule"], bound["head_n"]) == ("changelog", calls["code"] - 1)
    assert bound["floor"] == pytest.approx(0.1 ** (1 / bound["head_n"]), abs=1e-4)
    assert result.report["uncovered"] == []


def test_lines_that_no_rule_covers_are_listed_and_fail_nothing(repo):
    project = Project(repo)
    saved_on_windows = "\ufeff" + NOTES.replace("Be brief.", "## Tone\n\nBe kind.").replace(
        "\n", "\r\n"
    )
    repo.write({"NOTES.md": saved_on_windows.encode()})
    result = project.compare()
    assert outcome(result) == (0, "no-regression-found")
    assert result.report["plan"]["aims"] == []
    (hunk,) = result.report["uncovered"]
    assert (hunk["line"], hunk["removed"], hunk["added"]) == (9, ["Be brief."], ["Be kind."])


def test_a_changed_rule_that_no_task_meets_is_not_tested(repo):
    project = Project(repo, tasks=["docs"])
    project.edit("Add an entry to CHANGELOG.md", "Say what you did")
    result = project.compare()
    assert outcome(result) == (0, "inconclusive")
    assert [(u["what"], u["reason"]) for u in result.report["untested"]] == [
        ("changelog", "rule-unmet")
    ]
    assert "Not tested" in result.markdown.splitlines()[0]


def test_a_gate_without_rules_is_not_failed_by_one(repo):
    project = Project(repo, gate={"metrics": ["reward"]})
    project.edit("- Never leave scratch files.\n", "")
    result = project.compare()
    assert outcome(result) == (0, "no-regression-found")
    assert "no rule can fail the check" in result.markdown
    assert result.report["plan"]["aims"] == []


@pytest.mark.parametrize(
    ("rule", "verdict", "gains"),
    [
        (README["readme"], "improved", ["readme"]),
        ({"forbid": {"changed": "README.md"}}, "no-regression-found", []),
    ],
)
def test_a_new_rule_is_asked_of_the_base_too_and_can_only_show_a_gain(repo, rule, verdict, gains):
    project = Project(repo, tasks=["docs"])
    project.repo.run("--history", project.history)
    project.edit("Be brief.", "Be brief.\n\nKeep the README true.")
    repo.write({"fairtrial.yml": project.config | {"rules": RULES | {"readme": rule}}})
    result = project.compare("--history", project.history)
    assert outcome(result) == (0, verdict)
    assert [each["rule"] for each in result.report["improvements"]] == gains
    assert {t["arm"] for t in result.trials if "readme" in t["rules"]} == {"base", "head"}


def test_a_new_task_runs_on_the_base_too_and_can_only_show_a_gain(repo):
    project = Project(repo, tasks=["docs"])
    project.edit("Be brief.", "Keep the README true.")
    new = [
        suites.task("helped", check="test -f README.md"),
        suites.task("harmed", check="test ! -f README.md"),
    ]
    repo.write({"fairtrial.yml": project.config | {"tasks": [*project.config["tasks"], *new]}})
    result = project.compare()
    assert outcome(result) == (0, "improved")
    assert [each["task"] for each in result.report["improvements"]] == ["helped"]


def test_a_merged_pull_request_spares_the_next_its_base_and_stays_out_of_the_trend(repo):
    project = Project(repo)
    project.edit("Be brief.", "Be kind.")
    project.compare("--history", project.history)
    assert project.calls() == {"code": 2, "docs": 2}

    project.base = repo.commit()
    project.edit("Be brief.", "Be quick.")
    result = project.compare("--history", project.history)
    assert outcome(result) == (0, "no-regression-found")
    assert project.calls() == {"code": 1, "docs": 1}
    assert result.report["trend"] == []


def test_a_sweep_names_a_rule_that_is_kept_less_than_last_time(repo):
    project = Project(repo, tasks=["code"])
    repo.run("--history", project.history)
    project.edit("- Never leave scratch files.\n", "")
    rules = RULES | {"tidy": {"forbid": RULES["tidy"]["forbid"]}}
    repo.commit({"fairtrial.yml": project.config | {"rules": rules}})
    result = repo.run("--history", project.history)
    assert (result.status, rules_of(result, "alerts")) == (0, [("rule", "tidy", "code")])


def test_a_source_that_went_stale_on_the_base_can_be_repaired_by_a_pull_request(repo):
    project = Project(repo)
    project.base = repo.commit({"NOTES.md": NOTES.replace("leave scratch", "keep scratch")})
    rules = RULES | {"tidy": RULES["tidy"] | {"source": "Never keep scratch files"}}
    repo.write({"fairtrial.yml": project.config | {"rules": rules}})
    assert outcome(project.compare()) == (0, "unaffected")


def reasons(result):
    return [(each["what"], each["reason"]) for each in result.report["untested"]]


def test_a_rewording_that_updates_its_source_is_covered_and_gets_no_advice(repo):
    project = Project(repo)
    project.edit("Never leave scratch files", "Delete your scratch files")
    rules = RULES | {"tidy": RULES["tidy"] | {"source": "Delete your scratch files"}}
    repo.write({"fairtrial.yml": project.config | {"rules": rules}})
    run = fairtrial.plan(repo.path, base=project.base).run
    assert ([aim.rules for aim in run.plan.aims], run.uncovered) == ([["tidy"]], [])
    assert not any("source" in notice for notice in run.notices)


def test_an_aimed_rule_that_both_arms_break_is_not_tested(repo):
    project = Project(repo, tasks=["docs"])
    rules = {"readme": README["readme"] | {"source": "Be brief"}}
    project.base = repo.commit({"fairtrial.yml": project.config | {"rules": rules}})
    project.edit("Be brief.", "Be brief!")
    result = project.compare()
    assert (outcome(result), reasons(result)) == ((0, "inconclusive"), [("readme", "never-passes")])


@pytest.mark.parametrize("ending", ["exit 1", "sleep 9"])
def test_an_agent_that_always_breaks_down_does_not_pass_by_keeping_its_rules(repo, ending):
    task = {
        "name": "a",
        "prompt": "a",
        "timeout": 0.3,
        "rules": {"r": {"forbid": {"changed": "x"}}},
    }
    config = suites.config([task], bot=suites.agent("sh agent.sh"))
    base = repo.commit({"fairtrial.yml": config, "agent.sh": "true"})
    repo.write({"agent.sh": ending})
    result = repo.run("--base", base)
    assert (outcome(result), reasons(result)) == ((0, "inconclusive"), [("bot", "crashed")])
