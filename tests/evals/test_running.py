"""Evals and trigger prompts in sweeps and in pull requests."""

import json
import re

import pytest

from tests.evals.library import case, config, evals, library, manifest, markdown, skill
from tests.support.suites import agent

EVALS = "skills/pdf/evals/evals.json"


def tasks_of(result):
    return {re.sub(r"(should(-not)?)\..*", r"\1", trial["task"]) for trial in result.trials}


def row(result, name):
    lines = result.markdown.partition(" help?**")[2].splitlines()
    line = next(line for line in lines if line.startswith(f"| `{name}` |"))
    return [cell.strip() for cell in line.split("|")[2:-1]]


def test_each_assertion_is_a_rule_and_their_share_is_the_reward(repo):
    repo.commit({**library("pdf"), "skills/pdf/SKILL.md": manifest("pdf", "alpha")})

    result = repo.run()

    trials = {trial["task"].split(".")[1]: trial for trial in result.trials}
    assert trials["1"]["rules"] == {"pdf.1:1": True, "pdf.1:2": False}
    assert trials["1"]["rule_evidence"]["pdf.1:2"] == "Looked for beta."
    assert (trials["1"]["reward"], trials["1"]["score"]) == (0.5, None)
    assert trials["should"]["rules"] == trials["should-not"]["rules"] == {"trigger:pdf": True}
    assert "Says beta" in result.markdown
    assert result.markdown.count("| chose rightly 1 of 1 |") == 2


def test_the_suites_rules_are_asked_of_evals_and_not_of_trigger_prompts(repo):
    repo.commit(library("pdf", rules={"logs": {"require": {"changed": "LOG"}}}))

    assert [trial["task"] for trial in repo.run().trials if "logs" in trial["rules"]] == ["pdf.1"]


def test_judging_again_gives_the_reward_that_a_failed_judge_left_out(repo):
    repo.commit(library("pdf", judge={"agent": "command", "command": "exit 1"}))
    result = repo.run("--skill-gain")
    assert row(result, "pdf")[0] == "Cannot tell: no eval has both results"

    repo.commit(library("pdf"))
    again = repo.fairtrial("judge", result.out, "--config", "fairtrial.yml")

    assert again.status == 0, again.output
    assert sorted(trial["reward"] for trial in result.trials) == [0, 1]


def test_graders_are_weighed_and_one_that_needs_the_plugin_is_only_a_rule(repo):
    graders = {
        "heavy": markdown("ALPHA", type="regex", weight=3),
        "light": markdown("Says gamma", type="llm"),
        "hint": markdown("GAMMA", type="regex", arm="with-only"),
        "untold": markdown(type="tool_used", tool="Bash"),
    }
    files = {f"skills/pdf/evals/a/graders/{name}.md": text for name, text in graders.items()}
    repo.commit({**library("pdf"), **files, "skills/pdf/evals/a/prompt.md": "Do <pdf>."})

    result = repo.run("--tasks", "pdf.a")

    (trial,) = result.trials
    assert trial["reward"] == 0.75
    assert trial["rules"]["pdf.a:hint"] is False
    assert trial["unknown_rules"] == {"pdf.a:untold": "trace"}
    assert "agent cannot keep to the `allowed_tools` of pdf.a" in result.markdown


def test_a_judge_that_fails_gives_no_reward_and_no_green_tick(repo):
    repo.commit(library("pdf", judge={"agent": "command", "command": "exit 1"}))
    repo.write({"skills/pdf/SKILL.md": manifest("pdf", "gamma")})

    result = repo.run("--base", "HEAD")

    assert {trial["reward"] for trial in result.trials} == {None}
    assert result.report["verdict"] in ("incomplete", "inconclusive")


def test_the_agent_gets_the_input_files_and_neither_the_answers_nor_the_repository(repo):
    lister = agent("cat; echo; find . $FAIRTRIAL_SKILLS -type f", skills=["skills"])
    inputs = case("pdf", files=["evals/files/a.txt", "SKILL.md"])
    files = {EVALS: evals("pdf", inputs), "skills/pdf/evals/files/a.txt": "", "README.md": ""}
    repo.commit({**library("pdf", variants={"lister": lister}), **files})

    result = repo.run("--tasks", "pdf.1")

    *_, told, given, installed = result.file(result.trials[0], "answer.md").splitlines()
    assert (told, given) == ("Input files: evals/files/a.txt", "./evals/files/a.txt")
    assert installed.endswith("/skills/pdf/SKILL.md")


def test_a_scaffold_fills_the_workspace_and_is_then_gone(repo):
    folder = "skills/pdf/evals/a"
    written = {
        "context": {"scaffold_script": "make.sh", "add_dirs": ["data"]},
        "execution": {"prompt": "Look.", "env": {"EVAL_MODE": "quick"}},
        "graders": [{"name": "made", "type": "file_exists", "path": "*.txt", "exists": False}],
    }
    files = {
        f"{folder}/case.yaml": written,
        f"{folder}/make.sh": 'test -z "$(ls -A)"\r\ncp "$(dirname "$0")/../shared.txt" .\r\n',
        f"{folder}/data/b.csv": "",
        "skills/pdf/evals/shared.txt": "",
    }
    lister = agent("echo $EVAL_MODE; find . -type f | sort", skills=["skills"])
    repo.commit({**library("pdf", variants={"lister": lister}), **files})

    result = repo.run("--tasks", "pdf.a")

    (trial,) = result.trials
    assert result.file(trial, "answer.md").split() == ["quick", "./data/b.csv", "./shared.txt"]
    assert trial["reward"] == 1


def test_a_broken_case_is_named_and_the_others_run(repo):
    repo.commit({**library("pdf"), EVALS: evals("pdf", case("pdf"), case("pdf", 2, files=["no"]))})

    result = repo.run("--tasks", "pdf.?")

    assert (result.status, tasks_of(result)) == (0, {"pdf.1"})
    assert f"pdf.2 is left out. {EVALS}, case 2: `files` names no," in result.markdown
    assert repo.run("--tasks", "pdf.2").status == 2


def test_a_worse_body_is_caught_by_the_bases_evals_and_no_other_skills_run(repo):
    repo.commit(library("csv", "pdf"))
    lenient = evals("pdf", case("pdf", assertions=["Says gamma"]))
    repo.write({"skills/pdf/SKILL.md": manifest("pdf", "gamma"), EVALS: lenient})

    result = repo.run("--base", "HEAD")

    assert (result.report["verdict"], tasks_of(result)) == ("regressed", {"pdf.1"})


def test_a_description_that_stops_triggering_is_caught(repo):
    wanted = {"pdf": {"should": ["Please do <pdf> now.", "And <pdf> again."]}}
    repo.commit(library("pdf", tasks=[], triggers=wanted))
    repo.write({"skills/pdf/SKILL.md": manifest("pdf", word="Documents")})

    report = repo.run("--base", "HEAD").report

    assert [(each["metric"], each["rule"]) for each in report["alerts"]] == [
        ("rule", "trigger:pdf")
    ]


def test_a_skill_that_steals_anothers_prompts_is_caught(repo):
    repo.commit(library("csv", "pdf", "zip", tasks=["skills/*/evals/trigger-evals.json"]))
    repo.write({"skills/csv/SKILL.md": manifest("csv", word="Please")})

    result = repo.run("--base", "HEAD")

    assert result.report["verdict"] == "regressed"
    assert {each["rule"] for each in result.report["alerts"]} <= {"trigger:pdf", "trigger:zip"}
    assert not {"pdf.should-not", "zip.should-not"} & tasks_of(result)
    stolen = [t for t in result.trials if False in t["rules"].values()]
    assert all("csv" in "".join(trial["rule_evidence"].values()) for trial in stolen)


def test_a_hundred_skills_cost_no_more_than_five(repo):
    def trials_with(count):
        repo.commit(library(*(f"s{number:03}" for number in range(count))))
        repo.write({"skills/s000/SKILL.md": manifest("s000", "alpha, beta", "<s000> too")})
        report = repo.run("--base", "HEAD").report
        assert report["verdict"] == "no-regression-found"
        return len(report["trials"])

    assert trials_with(5) >= trials_with(100)


def test_an_edit_to_evals_alone_starts_no_agent_and_is_checked(repo):
    repo.commit(library("csv", "pdf"))
    repo.write({EVALS: evals("pdf", case("pdf", assertions=["Says more"]), case("pdf", 2))})

    result, checked = repo.run("--base", "HEAD"), repo.fairtrial("check", "--base", "HEAD")

    assert (result.report["verdict"], result.trials) == ("unaffected", [])
    assert (checked.status, "2 tasks: 2 unproven." in checked.stdout) == (0, True)

    repo.write({EVALS: "{"})
    broken = repo.fairtrial("check", "--base", "HEAD")
    assert (broken.status, f"{EVALS}, line 1" in broken.stdout) == (2, True)


def test_check_accepts_tasks_whose_right_outcome_is_that_nothing_happens(repo):
    hands_off = {"name": "ask", "prompt": "Explain.", "expect": {"forbid": {"changed": "*"}}}
    files = {
        "skills/pdf/evals/a/prompt.md": "Say hello.",
        "skills/pdf/evals/a/graders/g.md": markdown(type="file_exists", path="*", exists=False),
    }
    repo.commit({**library("pdf", tasks=["skills/*/evals", hands_off]), **files})

    result = repo.fairtrial("check", "--attempts", 1)

    assert result.status == 0, result.output
    assert "ask: valid (doing nothing is right" in result.output


@pytest.mark.parametrize("under", ["skills", ".claude/skills"])
def test_the_gain_of_each_skill_is_measured_by_taking_only_that_one_away(repo, under):
    keys = config(tasks=[f"{under}/*/evals"])
    keys["variants"]["agent"] |= {"skills": [], "files": [".claude"]} if "." in under else {}
    files = {
        f"{under}/pdf/evals/evals.json": evals("pdf", *(case("pdf", n) for n in range(7))),
        f"{under}/csv/SKILL.md": manifest("csv", "nothing of use"),
    }
    repo.commit({"fairtrial.yml": keys, **skill("pdf", under), **skill("csv", under), **files})

    result = repo.run("--skill-gain")

    assert row(result, "pdf") == ["Yes", "+100 points", "7 of 7 evals", "7 of 7 trials", "+250"]
    assert row(result, "csv")[:3] == ["No difference seen", "0 points", "0 of 1 eval"]
    controls = [trial for trial in result.trials if trial["variant"] == "agent-without-skill"]
    offered = {
        (trial["task"][:3], *re.findall(r"(\w+)/SKILL", result.file(trial, "stderr.txt")))
        for trial in controls
    }
    assert offered == {("pdf", "csv"), ("csv", "pdf")}
    assert len(result.trials) == 16
    first_screen = result.markdown.partition("<details>")[0]
    assert "Measured: the gain of 2 skills, on 8 tasks" in first_screen
    assert "| Rule |" not in first_screen
    assert "--skill-gain" in result.markdown


def test_a_pull_request_that_adds_a_skill_is_told_its_gain(repo):
    repo.commit(library("csv"))
    repo.write(skill("pdf"))

    result = repo.run("--base", "HEAD")

    assert result.status == 0, result.output
    assert row(result, "pdf")[1:3] == ["+100 points", "1 of 1 eval"]
    assert row(result, "pdf")[-1] == "+250"
    assert "csv.1" not in tasks_of(result)


def test_the_first_skill_with_evals_is_compared_too(repo):
    repo.commit({**library(), "skills/csv/SKILL.md": manifest("csv")})
    repo.write(skill("pdf"))

    assert row(repo.run("--base", "HEAD"), "pdf")[1] == "+100 points"


def test_a_gain_needs_a_skill_with_evals(repo):
    repo.commit(library("pdf", variants={"bare": agent("true")}))

    result = repo.run("--skill-gain")

    assert (result.status, "No variant has a skill with evals" in result.stderr) == (2, True)


def test_a_plugins_own_cases_run_when_any_of_its_skills_changes(repo):
    keys = config(tasks=["plugins/*/evals"])
    keys["variants"]["agent"] |= {"skills": [], "plugins": ["plugins/*"]}
    files = {"fairtrial.yml": keys}
    for plugin, names in {"docs": ["pdf", "csv"], "boxes": ["zip", "tar"]}.items():
        top = f"plugins/{plugin}"
        files[f"{top}/.claude-plugin/plugin.json"] = json.dumps({"name": plugin})
        files |= {f"{top}/skills/{name}/SKILL.md": manifest(name) for name in names}
        files[f"{top}/evals/a/prompt.md"] = f"Do <{names[0]}>."
        files[f"{top}/evals/a/graders/g.md"] = markdown("ALPHA", type="regex")
    repo.commit(files)

    assert row(repo.run("--skill-gain"), "docs")[1] == "+100 points"

    repo.write({"plugins/docs/skills/pdf/SKILL.md": manifest("pdf", "gamma")})
    result = repo.run("--base", "HEAD")
    assert (result.report["verdict"], tasks_of(result)) == ("regressed", {"docs.a"})
