"""fairtrial's own skill: installing it, its examples, and its evals."""

import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import click
import pytest
import yaml

from fairtrial.cli.main import fairtrial
from fairtrial.onboarding.own_skill import SOURCE
from tests.config.helpers import suite
from tests.support.act import ROOT

TEXT = (SOURCE / "SKILL.md").read_text()
WITH_PYTHON = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
PROJECT = {
    "CLAUDE.md": "Add an entry to CHANGELOG.md.\nUse uv, never pip.\n"
    "Run the tests before you finish.\nAsk before you delete data.\n",
    ".claude/skills/migrations/SKILL.md": "---\ndescription: For schema changes.\n---\nUndo it.\n",
    "src/days.py": "from datetime import datetime\n"
    "def parse_day(text): return datetime.strptime(text, '%Y-%m-%d')\n",
}


def blocks(language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", TEXT)


def test_one_command_installs_it_for_every_cli_and_outside_the_repository(repo):
    results = [repo.fairtrial("skill") for _ in range(2)]

    assert [each.status for each in results] == [0, 0]
    written = {
        str(path.relative_to(repo.home)): path for path in repo.home.rglob("*.*") if path.is_file()
    }
    assert set(written) == {f"{top}/skills/fairtrial/SKILL.md" for top in (".claude", ".agents")}
    assert {path.read_text() for path in written.values()} == {TEXT}
    assert repo.git("status", "--porcelain") == ""


def test_an_edited_copy_is_replaced_only_by_force(repo):
    path = repo.path / "ours/fairtrial/SKILL.md"
    repo.write({path: "\ufeff" + TEXT.replace("\n", "\r\n")})
    assert repo.fairtrial("skill", "--to", "ours").status == 0
    path.write_text("Mine.")

    refused = repo.fairtrial("skill", "--to", "ours")

    assert (refused.status, "--force" in refused.stderr, path.read_text()) == (2, True, "Mine.")
    assert repo.fairtrial("skill", "--to", "ours", "--force").status == 0
    assert path.read_text() == TEXT
    assert "Name another folder" in repo.fairtrial("skill", "--to", path).stderr


@pytest.mark.docker
def test_claude_code_is_sent_its_whole_description(repo):
    repo.fairtrial("skill", "--to", ".claude/skills")

    (found,) = json.loads(repo.fairtrial("context", "--format", "json").stdout)

    assert [(each["name"], each["description"]) for each in found["head"]["skills"]] == [
        ("fairtrial", "whole")
    ]


@pytest.mark.parametrize("example", blocks("yaml"), ids=lambda text: text.partition(":")[0])
def test_each_config_example_loads(repo, example):
    (evals,) = blocks("json")
    own = {"name": "own", "prompt": "Work.", "check": "true"}
    config = {"tasks": [own], "variants": {"claude": {"agent": "claude"}}}
    config |= (given := yaml.safe_load(example))
    files = {"fairtrial.yml": config, ".claude/skills/migrations/evals/evals.json": evals}
    repo.commit({**PROJECT, **files})

    loaded = suite(repo)

    assert not loaded.broken
    assert {rule.name for task in loaded.tasks for rule in task.rules} >= set(
        given.get("rules", ())
    )
    assert any(task.name != "own" or task.rules for task in loaded.tasks)


def test_the_example_task_is_valid(repo):
    (task,) = next(yaml.safe_load(each) for each in blocks("yaml") if "solution" in each)["tasks"]
    del task["setup"]  # It installs what the agent is to be tempted with.
    repo.commit({**PROJECT, "fairtrial.yml": {"sandbox": "local", "tasks": [task]}})

    result = repo.fairtrial("check", "--attempts", 1, env=WITH_PYTHON)

    assert ": 1 valid." in result.stdout, result.output


@pytest.mark.parametrize(
    "line", sorted(set(re.findall(r"(?m)(?:^|`)fairtrial ([^`\n]+)(?:$|`)", TEXT)))
)
def test_each_command_and_flag_is_real(line, tmp_path, monkeypatch):
    (tmp_path / ".fairtrial/first").mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    name, *arguments = shlex.split(line)

    command = fairtrial.get_command(click.Context(fairtrial), name)

    assert command.make_context(name, arguments).args == []


def test_no_flag_or_condition_is_named_that_does_not_exist():
    prose = re.sub(r"(?s)```.*?```|`fairtrial [^`]*`", "", TEXT)
    schema = (ROOT / "docs/fairtrial.schema.json").read_text()
    conditions = re.findall(r"`(\w+)`", re.search(r"(?m)^- Conditions:.*", TEXT)[0])

    assert re.findall(r"--[a-z]+", prose) == []
    assert [name for name in conditions if f'"{name}":' not in schema] == []


def test_its_own_evals_load_and_their_task_is_valid(repo):
    skills = SOURCE.parent.relative_to(ROOT)
    for folder in ("evals", skills):
        shutil.copytree(ROOT / folder, repo.path / folder)
    loaded = suite(repo, cwd="evals")
    config = repo.path / "evals/fairtrial.yml"
    config.write_text("sandbox: local\n" + config.read_text())

    result = repo.fairtrial(
        "check", "-C", "evals", "--tasks", "cover-the-shop", "--attempts", 1, env=WITH_PYTHON
    )

    assert (loaded.notices, loaded.broken) == ((), {})
    assert sum(task.skill == "fairtrial" for task in loaded.tasks) == 6
    assert ": 1 valid." in result.stdout, result.output
    workflow = yaml.safe_load((ROOT / ".github/workflows/examples.yml").read_text())
    assert workflow["jobs"]["skill"]["steps"][-1]["with"]["config"] == "evals/fairtrial.yml"
