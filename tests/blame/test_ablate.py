"""`fairtrial ablate`."""

import json

from tests.blame.project import Project
from tests.support import suites

SECTIONS = {
    "Style": "Write plainly, and at some length where that helps.",
    "Finish": "Always finish.",
    "Commits": "Keep commits small.",
}
TEXT = "".join(f"## {title}\n\n{text}\n\n" for title, text in SECTIONS.items())
SKILL = "---\nname: pdf\ndescription: Fills forms.\n---\n" + "A long body.\n" * 50
FINISHES = "grep -q 'Always finish' CLAUDE.md"
USES_PDF = """echo '{"skills_used": ["pdf"]}' >$FAIRTRIAL_REPORT"""
QUICK = ("--bound", "0.5")


def ablate(repo, *args, out="out"):
    return repo.fairtrial("ablate", *QUICK, *args, "--out", repo.path.parent / out)


def effects(result):
    return {each["name"]: each["effect"] for each in result.report["ablation"]}


EXPECTED = {"Style": "none-found", "Finish": "needed", "Commits": "none-found"}


def test_each_part_gets_its_effect_and_the_patch_removes_only_the_idle_ones(repo):
    text = TEXT + "## Shy\n\nNever do b.\n\n## Deploys\n\nAsk before a deploy.\n"
    passes = f"case $task in a) {FINISHES};; b) ! grep -q 'Never do b' CLAUDE.md;; esac"
    unmet = {"source": "Ask before a deploy", "when": {"changed": ["deploy"]}}
    project = Project(
        repo,
        passes,
        {"CLAUDE.md": text, ".claude/skills/pdf/SKILL.md": SKILL},
        tasks=("a", "b"),
        rules={"asks": {**unmet, "require": {"answer": "?"}}},
    )

    result = ablate(repo)

    assert result.status == 0, result.output
    assert effects(result) == EXPECTED | {
        "Shy": "harmful",
        "Deploys": "untested",
        "pdf": "untested",
    }
    parts = {each["name"]: each for each in result.report["ablation"]}
    assert (parts["Finish"]["file"], parts["Finish"]["line"]) == ("CLAUDE.md", 5)
    assert parts["pdf"]["tokens"] < parts["Style"]["tokens"]
    assert 0 < result.report["ablation_searches"][0]["bound"] <= 0.5
    assert "1 harmful, 1 needed, 2 with no effect found, 2 untested" in result.markdown
    assert "charts/parts-bot.png" in result.markdown
    assert project.calls() == sum(result.report["charges"].values())
    project.apply(result.out / "ablation.patch")
    kept = text.replace(TEXT, "## Finish\n\nAlways finish.\n\n")
    assert project.read("CLAUDE.md").decode() == kept
    assert project.read(".claude/skills/pdf/SKILL.md").decode() == SKILL


def test_two_sections_that_stand_in_for_each_other_are_not_both_removed(repo):
    Project(repo, FINISHES, {"CLAUDE.md": TEXT + "## Again\n\nAlways finish.\n"})

    result = ablate(repo)

    assert effects(result) == EXPECTED | {"Again": "needed"}
    assert "without it and CLAUDE.md:13" in result.markdown


def test_nothing_is_called_idle_when_nothing_passes(repo):
    Project(repo, "false", {"CLAUDE.md": TEXT})

    result = ablate(repo)

    assert set(effects(result).values()) == {"untested"}
    assert not (result.out / "ablation.patch").exists()


def test_a_part_that_no_task_fully_met_stays_out_of_the_patch(repo):
    kept = "## Mixed\n\nWork hard. Ask before a deploy.\n\n## Imports\n\n@docs/deploys.md\n\n"
    hooks = {"PreToolUse": [{"matcher": "WebFetch", "hooks": [{"command": "exit 2"}]}]}
    files = {
        "CLAUDE.md": kept + "## Idle\n\nText.\n",
        "docs/deploys.md": "# Deploys\n\nNever on Fridays.\n",
        ".claude/settings.json": json.dumps({"hooks": hooks}),
        ".claude/skills/pdf/SKILL.md": SKILL,
    }
    rules = {
        "works": {"source": "Work hard", "require": {"changed": ["done"]}, "tasks": ["a"]},
        "asks": {
            "source": ["Ask before a deploy", "Never on Fridays"],
            "when": {"changed": ["deploy"]},
            "require": {"answer": "?"},
        },
    }
    passes = f"test $task = a || {{ {USES_PDF}; false; }}"
    project = Project(repo, passes, files, tasks=("a", "b"), rules=rules)

    result = ablate(repo, "--history", project.history)

    assert [name for name, effect in effects(result).items() if effect != "untested"] == ["Idle"]
    assert "Nothing passes with it either" in result.markdown
    project.calls()
    again = ablate(repo, "--history", project.history, out="again")
    assert (again.report["ablation"], project.calls()) == (result.report["ablation"], 0)
    project.apply(result.out / "ablation.patch")
    assert repo.git("status", "--porcelain") == "M CLAUDE.md"
    assert project.read("CLAUDE.md").decode() == kept


def test_a_used_skill_is_tested_and_a_secret_in_a_heading_stays_out(repo):
    secret = "made-up-secret-" + "x7" * 20
    used = f"{USES_PDF}; test -f .claude/*/pdf/SKILL.md"
    files = {
        "CLAUDE.md": f"## Use the key {secret} always\n\nText.\n",
        ".claude/skills/pdf/SKILL.md": SKILL,
    }
    Project(repo, used, files, agent={"env": {"KEY": "${KEY}"}})

    result = repo.fairtrial(
        "ablate", *QUICK, "--out", repo.path.parent / "out", env={"KEY": secret}
    )

    assert [each["effect"] for each in result.report["ablation"]] == ["needed", "none-found"]
    stored = b"".join(path.read_bytes() for path in result.out.rglob("*") if path.is_file())
    assert b"made-up-secret" not in stored


def test_a_patch_for_one_variant_says_what_another_needs(repo):
    files = ["CLAUDE.md"]
    careful = suites.agent(f"{FINISHES} && touch done; true", files=files)
    config = suites.config(careful=careful, keen=suites.agent("touch done", files=files))
    repo.commit({"fairtrial.yml": config, "CLAUDE.md": TEXT})

    result = ablate(repo, "Finish")

    assert [each.name for each in result.out.glob("*.patch")] == ["ablation-keen.patch"]
    assert "**Another variant needs** `CLAUDE.md:5`" in result.markdown


def test_errors_leave_it_incomplete_with_nothing_called_idle(repo):
    Project(repo, f"{FINISHES} || exit 75", {"CLAUDE.md": TEXT}, retries=0)

    result = ablate(repo)

    assert (result.status, set(effects(result).values())) == (3, {"untested"})
    assert "The trials of a ended in errors" in result.markdown


def test_it_plans_for_free_and_refuses_an_unknown_part(repo):
    project = Project(repo, FINISHES, {"CLAUDE.md": TEXT})

    plan, typo = ablate(repo, "--plan"), ablate(repo, "Finsh")

    assert (plan.status, typo.status, project.calls()) == (0, 2, 0)
    assert "33 expected, at most 99" in plan.stdout
    assert "Style, Finish, Commits" in plan.stdout
    assert "Did you mean `Finish`?" in typo.stderr
    assert effects(ablate(repo, "commits")) == {"Commits": "none-found"}


def test_its_plan_counts_every_trial_before_there_is_a_credential(repo):
    config = suites.config(claude={"agent": "claude"})
    repo.commit({"fairtrial.yml": config, "CLAUDE.md": TEXT})

    assert "33 expected, at most 99" in ablate(repo, "--plan").stdout


def test_it_keeps_to_the_budget_and_resumes_with_no_repeat(repo):
    project = Project(repo, FINISHES, {"CLAUDE.md": TEXT}, budget={"trials": 14})

    first = ablate(repo)
    assert (project.calls(), first.report["stop_reason"]) == (14, "trials")
    assert set(effects(first).values()) == {"untested"}
    assert "Ablation unfinished" in first.markdown
    for other in (repo.run("--resume", "--out", first.out), ablate(repo, "Style", "--resume")):
        assert (other.status, "an ablation of every part" in other.stderr) == (2, True)
    second = ablate(repo, "--resume")

    assert effects(second) == EXPECTED
    assert project.calls() == len(second.trials) + len(second.report["search_trials"]) - 14


def test_shards_screen_the_merge_goes_on_and_a_rerun_repeats_nothing(repo):
    project = Project(repo, f"test $task = b || {FINISHES}", {"CLAUDE.md": TEXT}, tasks=("a", "b"))
    shards = [ablate(repo, "--shard", f"{n}/2", out=f"shard-{n}").out for n in (1, 2)]
    assert project.calls() == 12

    history = "--history", project.history
    merged = repo.fairtrial("merge", *shards, *history, "--out", repo.path.parent / "merged")

    assert effects(merged) == EXPECTED
    assert project.calls() == len(merged.report["search_trials"]) - 6
    assert all((merged.out / each["dir"]).is_dir() for each in merged.report["search_trials"])
    again = ablate(repo, *history)
    assert (effects(again), project.calls()) == (EXPECTED, 0)
    assert not list(project.history.rglob("runs-*"))


def test_a_set_up_with_no_parts_is_refused(repo):
    repo.commit({"fairtrial.yml": suites.config(bot=suites.agent("touch done"))})

    result = ablate(repo)

    assert result.status == 2
    assert "no instructions, skills or hooks" in result.stderr
