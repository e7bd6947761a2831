"""A change to a skill runs the tasks that can meet it, and is not green unless one did."""

import json

import pytest

import fairtrial
from tests.support import suites
from tests.verdict.project import outcome

AGENT = """read task; echo $task >> {calls}; skill=${{task%-*}}; used=; . {calls}.sh
grep -rqs SHY "$FAIRTRIAL_SKILLS/$skill" && skill=none
if [ -d "$FAIRTRIAL_SKILLS/$skill" ]; then used="\\"$skill\\""; fi
grep -rqs BROKEN "$FAIRTRIAL_SKILLS/$skill" || touch done
echo "{{\\"skills_used\\": [$used]}}" > $FAIRTRIAL_REPORT"""
TASKS = ["pdf-1", "pdf-2", "sql-1", "plain-1"]


def skill(name, body="Do it well.", description="Helps."):
    return {
        f"skills/{name}/SKILL.md": f"---\nname: {name}\ndescription: {description}\n---\n{body}\n"
    }


class Project:
    def __init__(self, repo, files=None):
        self.repo, self._calls = repo, repo.path.parent / "calls"
        self.history = repo.path.parent / "history"
        self._calls.touch()
        self.world("")
        command = AGENT.format(calls=self._calls)
        bot = suites.agent(command, skills=["skills"], files=["NOTES.md"])
        config = suites.config([suites.task(name, prompt=name) for name in TASKS], bot=bot)
        self.config = config
        skills = skill("pdf") | skill("sql") | skill("idle")
        self.base = repo.commit(
            {"fairtrial.yml": config, "NOTES.md": "Hi.", **skills, **(files or {})}
        )

    def world(self, script):
        self._calls.with_suffix(".sh").write_text(script)

    def learn(self):
        self.repo.run("--history", self.history)
        self.tasks_run()

    def compare(self, files):
        self.repo.write(files)
        return self.repo.run("--base", self.base, "--history", self.history, "--jobs", 1)

    def tasks_run(self):
        tasks = self._calls.read_text().split()
        self._calls.write_text("")
        return set(tasks)


def test_a_body_runs_only_the_tasks_that_have_used_it(repo):
    project = Project(repo)
    project.learn()
    result = project.compare(skill("pdf", "BROKEN"))
    assert outcome(result) == (5, "regressed")
    assert project.tasks_run() == {"pdf-1", "pdf-2"}
    assert "skills/pdf: tasks pdf-1" in result.output


def test_the_first_pull_request_finds_the_users_and_the_next_ones_know_them(repo):
    project = Project(repo)
    first = project.compare(skill("pdf", "Do it better."))
    assert outcome(first) == (0, "no-regression-found")
    assert project.tasks_run() == set(TASKS)
    assert {bound["task"] for bound in first.report["ruled_out"]} == {"pdf-1", "pdf-2"}

    project.base = repo.commit(skill("idle", "Another pull request changed this."))
    second = project.compare(skill("sql", "Do it better."))
    assert outcome(second) == (0, "no-regression-found")
    assert {(trial["task"], trial["arm"]) for trial in second.trials} == {("sql-1", "head")}


@pytest.mark.parametrize("known", [False, True])
def test_a_skill_that_no_task_uses_is_not_tested_and_costs_nothing_once_that_is_known(repo, known):
    project = Project(repo)
    if known:
        project.learn()
    result = project.compare(skill("idle", "BROKEN"))
    assert outcome(result) == (0, "inconclusive")
    assert [(u["what"], u["why"]) for u in result.report["untested"]] == [
        ("skills/idle", "No task used this skill.")
    ]
    assert project.tasks_run() == (set() if known else set(TASKS))


@pytest.mark.parametrize(
    "files",
    [skill("pdf", description="Helps with all."), skill("pdf", "New.") | {"NOTES.md": "Ho."}],
)
def test_a_description_or_an_instruction_can_affect_any_task(repo, files):
    project = Project(repo)
    project.learn()
    assert outcome(project.compare(files)) == (0, "no-regression-found")
    assert project.tasks_run() == set(TASKS)


@pytest.mark.parametrize(("notes", "tasks"), [("Hi.", TASKS[:2]), ("See docs/forms.md.", TASKS)])
def test_a_guide_is_its_skills_unless_the_instructions_name_it_too(repo, notes, tasks):
    files = skill("pdf", "Read [this](../../docs/forms.md).") | {"docs/forms.md": "Fill them."}
    project = Project(repo, files | {"NOTES.md": notes})
    project.learn()
    result = project.compare({"docs/forms.md": "Sign them."})
    assert outcome(result) == (0, "no-regression-found")
    assert project.tasks_run() == set(tasks)


def reasons(result):
    return [(each["what"], each["reason"]) for each in result.report["untested"]]


def test_a_rerun_keeps_its_alert_though_newer_history_saw_no_use(repo):
    project = Project(repo)
    assert outcome(project.compare(skill("pdf", "BROKEN"))) == (5, "regressed")
    repo.write(skill("pdf"))
    project.world("skill=none")
    project.learn()
    assert outcome(project.compare(skill("pdf", "BROKEN"))) == (5, "regressed")
    assert project.tasks_run() == set()


def test_a_task_runs_if_a_skill_that_it_used_has_changed_since_it_was_last_seen(repo):
    project = Project(repo)
    project.learn()
    project.base = repo.commit(skill("sql", "Use the pdf skill."))
    project.compare(skill("pdf", "Do it better."))
    assert project.tasks_run() == {"pdf-1", "pdf-2", "sql-1"}


@pytest.mark.parametrize("known", [False, True])
def test_a_skill_that_is_no_longer_chosen_is_not_green(repo, known):
    project = Project(repo)
    if known:
        project.learn()
    result = project.compare(skill("sql", description="SHY"))
    assert reasons(result) == [("skills/sql", "passed-over")]


def test_a_skill_whose_only_task_fails_in_both_arms_is_not_tested(repo):
    result = Project(repo, skill("sql", "BROKEN")).compare(skill("sql", "Still BROKEN"))
    assert reasons(result) == [("skills/sql", "never-passes")]


@pytest.mark.parametrize(
    ("body", "found"), [("BROKEN", "inconclusive"), ("Ok", "no-regression-found")]
)
def test_a_skill_that_only_a_new_task_uses_is_green_only_if_that_passes(repo, body, found):
    project = Project(repo)
    tasks = [*project.config["tasks"], suites.task("idle-1", prompt="idle-1")]
    files = skill("idle", body) | {"fairtrial.yml": project.config | {"tasks": tasks}}
    assert outcome(project.compare(files)) == (0, found)


@pytest.mark.parametrize(
    ("body", "found"), [("Do it well.", "no-regression-found"), ("", "regressed")]
)
def test_a_rule_on_a_skill_fails_nothing_when_the_skill_is_only_renamed(repo, body, found):
    project = Project(repo)
    rule = {"uses-sql": {"require": {"skills": "sql"}, "tasks": ["sql-1"]}}
    project.base = repo.commit({"fairtrial.yml": project.config | {"rules": rule}})
    repo.git("rm", "-rq", "skills/sql")
    result = project.compare(skill("db", body) | {"fairtrial.yml": project.config})
    assert result.report["verdict"] == found


def plugin(version, hook="true"):
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": hook}]}]}
    manifest = {"name": "kit", "version": version, "hooks": hooks}
    return {".claude-plugin/plugin.json": json.dumps(manifest)}


@pytest.mark.parametrize(
    ("change", "is_same"),
    [
        (plugin("2") | skill("pdf", "New."), True),
        (plugin("1", hook="false"), False),
        ({"skills/sql/guard.sh": "exit 2"}, False),
        (skill("idle", "A sub-agent starts with this."), False),
    ],
)
def test_what_else_of_a_plugin_counts_as_more_than_a_body(repo, change, is_same):
    files = skill("pdf") | skill("sql") | skill("idle") | {"skills/sql/guard.sh": "exit 0"}
    files |= {
        "agents/helper.md": "---\nname: helper\ndescription: Helps.\nskills:\n  - idle\n---\n"
    }
    hook = "sh ${CLAUDE_PLUGIN_ROOT}/skills/sql/guard.sh"
    hooks = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": hook}]}]}}
    config = suites.config(claude={"agent": "claude", "plugins": ["."]})
    files |= {"hooks/hooks.json": json.dumps(hooks), "fairtrial.yml": config}
    base = repo.commit(files | plugin("1"))
    repo.write(change)
    outlines = {each.outline for each in fairtrial.plan(repo.path, base=base).run.variants}
    assert (len(outlines) == 1) is is_same
