import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from fairtrial import __version__
from tests.support import command_line

PROJECT = Path(__file__).parents[2]
NO_ENGINE = {"DOCKER_HOST": "unix:///nonexistent/docker.sock"}


@pytest.mark.docker
def test_the_demo_uses_docker_when_there_is_an_engine(repo, tmp_path):
    result = repo.fairtrial("demo", "--out", tmp_path / "out", env={"TMPDIR": str(tmp_path)})

    assert result.status == 0
    assert "Trials run in Docker" in result.stdout
    assert [alert["task"] for alert in result.report["alerts"]] == ["release"]


def test_the_demo_traces_a_broken_rule_to_one_of_several_hunks(repo, tmp_path):
    out = "--out", tmp_path / "out"
    result = repo.fairtrial("demo", "--sandbox", "local", *out, env={"TMPDIR": str(tmp_path)})

    (guilty,) = result.report["blame"]
    assert [alert["rule"] for alert in result.report["alerts"]] == ["changelog"]
    assert (len(result.report["hunks"]), guilty["added"]) == (4, ["- Keep the docs up to date."])
    assert f"CLAUDE.md:{guilty['line']}" in result.stdout


def test_the_demo_runs_outside_the_checkout_from_a_wheel_and_from_git(tmp_path):
    venv = tmp_path / "venv"

    def pip(*args):
        python = "--python", venv / "bin/python"
        subprocess.run([sys.executable, "-m", "pip", *python, "--quiet", *args], check=True)

    def fairtrial(*args):
        env = command_line.environment(tmp_path, TMPDIR=str(tmp_path), **NO_ENGINE)
        program = venv / "bin/fairtrial"
        return subprocess.check_output([program, *args], cwd=tmp_path, env=env, text=True)

    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    # The libraries are borrowed, to save a minute. The runner image shows that the lock suffices.
    (packages,) = venv.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    pip("wheel", "--no-deps", "--wheel-dir", tmp_path, PROJECT)
    for source in (next(tmp_path.glob("*.whl")), f"git+{PROJECT.as_uri()}"):
        shutil.rmtree(packages / "fairtrial", ignore_errors=True)
        pip("install", "--no-deps", "--no-compile", "--ignore-installed", source)

        shown = fairtrial("demo")

        assert "local sandbox, since no Docker engine answers" in shown
        assert "The agent is scripted" in shown
        assert (packages / "fairtrial/__init__.py").exists()
        assert "Regressed" in shown
        assert Path(shown.splitlines()[-1].removeprefix("The full report is ")).exists()
        assert fairtrial("--version") == f"fairtrial {__version__}\n"
