"""A run of evals claims only what it saw, and says what it left out."""

import json

import pytest

import fairtrial
from tests.evals.library import case, evals, library, manifest, markdown, skill, triggers
from tests.support.suites import agent

PDF = "skills/pdf/SKILL.md"
EVALS = "skills/pdf/evals/evals.json"
ONLY_TRIGGERS = ["skills/*/evals/trigger-evals.json"]
FAILING = {"agent": "command", "command": "echo Rate limited >&2; exit 1"}


def heading(result):
    return result.markdown.splitlines()[0]


def test_a_judge_that_fails_on_a_new_skills_evals_gives_no_green_tick(repo):
    repo.commit(library("csv", judge=FAILING))
    repo.write(skill("pdf"))

    result = repo.run("--base", "HEAD")

    assert "Incomplete: the judge gave no score" in heading(result)
    assert "Rate limited" in result.markdown.partition("**What changed")[0]


def test_a_new_skill_is_no_improvement_for_being_chosen_and_the_base_is_not_asked(repo):
    repo.commit(library("csv"))
    repo.write({**skill("pdf"), PDF: manifest("pdf", "nothing of use")})

    result = repo.run("--base", "HEAD")

    assert result.report["verdict"] == "no-regression-found"
    prompts = [trial for trial in result.trials if trial["task"].startswith("pdf.should")]
    assert [(t["arm"], t["rules"]) for t in prompts] == [("head", {"trigger:pdf": True})] * 2


def test_a_new_skill_that_is_chosen_wrongly_is_told_so(repo):
    repo.commit(library("csv"))
    repo.write({**skill("pdf"), PDF: manifest("pdf", word="pdf")})

    said = "`trigger:pdf`. The agent chose rightly in 1 of 2 trials."
    assert said in repo.run("--base", "HEAD").markdown


def test_a_skill_that_harms_is_listed_first(repo):
    # With `zip` away, the agent takes `zzz`, which knows the answer.
    files = {"skills/zip/SKILL.md": manifest("zip", "gamma")}
    repo.commit(
        library("pdf", "zip") | files | {"skills/zzz/SKILL.md": manifest("z", word="<zip>")}
    )

    table = repo.run("--skill-gain").markdown

    assert table.index("| `zip` | Looks worse") < table.index("| `pdf` | Looks better")


def test_trigger_prompts_do_not_vouch_for_a_body_that_changed_with_the_description(repo):
    repo.commit(library("pdf", tasks=ONLY_TRIGGERS))
    repo.write({PDF: manifest("pdf", "gamma", "<pdf> too")})

    result = repo.run("--base", "HEAD")

    assert result.report["verdict"] == "inconclusive"
    assert "only trigger prompts used it" in result.markdown


def test_a_change_that_breaks_the_evals_is_not_green(repo):
    repo.commit(library("pdf"))
    repo.write({PDF: manifest("pdf", "alpha, beta"), EVALS: "{"})

    result = repo.run("--base", "HEAD")

    assert "this change leaves `pdf.evals.json` unable to run" in heading(result)


@pytest.mark.parametrize(
    ("body", "verdict"), [("alpha beta too", "no-regression-found"), ("gamma", "regressed")]
)
def test_a_skill_that_is_renamed_and_edited_answers_to_its_evals_alone(repo, body, verdict):
    repo.commit(library("pdf"))
    repo.git("mv", "skills/pdf", "skills/forms")
    repo.write({"skills/forms/SKILL.md": manifest("forms", body, "<pdf>")})

    result = repo.run("--base", "HEAD")

    assert result.report["verdict"] == verdict
    assert "pdf looks renamed to forms" in result.markdown
    assert not [trial for trial in result.trials if "trigger:pdf" in trial["rules"]]


def test_a_task_with_one_pair_is_not_named_beside_one_with_more(repo):
    repo.commit(library("pdf", gate={"false_alarm_rate": 0.1}))
    repo.write({PDF: None})

    result = repo.run("--base", "HEAD", "--jobs", 1)

    tasks = [trial["task"] for trial in result.trials]
    assert result.report["verdict"] == "regressed"
    assert all(tasks.count(alert["task"]) > 2 for alert in result.report["alerts"])
    assert [tasks.count(each["task"]) for each in result.report["suspects"]][:1] == [2]


def test_a_gain_is_not_measured_with_a_crashing_agent_nor_paid_for_with_no_judge(repo):
    repo.commit(library("pdf", variants={"gone": agent("exit 1", skills=["skills"])}))

    crashed, unjudged = repo.run("--skill-gain"), repo.run("--skill-gain", "--no-judge")

    assert "| Cannot tell: the agent crashed |" in crashed.markdown
    assert "(gone-without-skill)" not in crashed.markdown
    assert (unjudged.status, "Assertions need a judge" in unjudged.stderr) == (2, True)


def test_skill_creators_earlier_runs_are_hidden_from_the_agent(repo):
    under = ".claude/skills"
    runs = f"{under}/pdf-workspace/iteration-1/eval-1"
    lister = agent("find .claude -type f", files=[".claude"])
    files = {f"{runs}/eval_metadata.json": "{}", f"{runs}/with_skill/outputs/answer.md": "ALPHA"}
    keys = library(tasks=[f"{under}/*/evals"], variants={"lister": lister})
    repo.commit({**keys, **skill("pdf", under), **files})

    result = repo.run("--tasks", "pdf.1")

    assert result.file(result.trials[0], "answer.md").split() == [f"{under}/pdf/SKILL.md"]


def test_cases_that_are_passed_over_are_named_and_every_list_of_a_file_is_read(repo):
    files = {
        EVALS: json.dumps({"evals": [case("pdf")], "should_trigger": ["Fill it"], "cases": 1}),
        "skills/pdf/evals/more.json": evals("pdf"),
        "skills/pdf/evals/old/trigger-evals.json": triggers("old"),
        "skills/pdf/evals/fixture.json": '[{"query": "A row of data"}]',
        "skills/pdf/evals/a/graders/g.md": markdown("ALPHA", type="regex"),
    }
    repo.commit({**library("pdf"), **files})

    listed = repo.fairtrial("list", "tasks")

    assert "pdf.should.fill-it" in listed.stdout
    for name in ("more.json", "old/trigger-evals.json", "a are not run"):
        assert f"skills/pdf/evals/{name}" in listed.stderr
    assert "fixture.json" not in listed.output


def test_a_replay_of_an_eval_shows_its_rules(repo):
    repo.commit({**library("pdf"), PDF: manifest("pdf", "alpha")})
    result = repo.run("--tasks", "pdf.1")

    replayed = repo.fairtrial("replay", result.out, result.trials[0]["dir"])

    assert "pdf.1:2: broken. Looked for beta.\nReward: 0.50." in replayed.stdout


def test_a_trigger_trial_is_forecast_at_a_quarter_of_a_whole_one(repo):
    repo.commit(library("pdf"))

    assert "about $0.60 assumed" in repo.fairtrial("plan").stdout


def test_a_plugins_list_of_versions_does_not_bring_in_the_other_skills_evals(repo):
    variants = {"claude": {"agent": "claude", "plugins": ["."]}}
    plugin = {".claude-plugin/plugin.json": '{"name": "kit"}', "VERSIONS.md": "pdf 1"}
    repo.commit({**library("csv", "pdf", variants=variants, sandbox="docker"), **plugin})
    repo.write({PDF: manifest("pdf", "gamma"), "VERSIONS.md": "pdf 2"})

    assert "Tasks    pdf.1\n" in repo.fairtrial("plan", "--base", "HEAD").stdout


def test_a_large_first_run_with_no_budget_is_asked_about(repo):
    class Declining(fairtrial.Reporter):
        def confirm(self, warning):
            self.warning = warning
            return False

    repo.commit({**library("pdf"), EVALS: evals("pdf", *(case("pdf", n) for n in range(51)))})
    reporter = Declining()

    with pytest.raises(fairtrial.ConfigError, match="before anything was spent"):
        fairtrial.run(directory=repo.path, skill_gain=True, reporter=reporter)

    assert reporter.warning == "This starts 102 trials, and has no budget."
