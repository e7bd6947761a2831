"""The example projects."""

import shutil
from pathlib import Path

import pytest

from tests.config.helpers import suite

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize("name", sorted(p.parent.name for p in EXAMPLES.glob("*/fairtrial.yml")))
def test_an_example_loads_and_its_tasks_are_valid(repo, name):
    shutil.copytree(EXAMPLES / name, repo.path / name)
    loaded = suite(repo, cwd=name)
    assert not loaded.notices
    config = repo.path / name / "fairtrial.yml"
    config.write_text("sandbox: local\n" + config.read_text())
    result = repo.fairtrial("check", "-C", name, "--attempts", 1)
    status = "unproven" if loaded.tasks[0].skill else "valid"  # Evals have no solution.
    assert f": {len(loaded.tasks)} {status}." in result.stdout, result.output
