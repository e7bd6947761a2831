"""The Action on a pull request that changes nothing under test, against its image's build."""

import os
import uuid
from collections.abc import Iterator
from pathlib import Path

import yaml

from benchmarks.overhead.cold import NETWORK, PROJECT
from benchmarks.overhead.measuring import Row, Setting, call, timed
from tests.github.job import Jobs, finished
from tests.github.project import Project
from tests.support.fake_github import FakeGitHub
from tests.support.repository import Repository

STEPS = yaml.safe_load((PROJECT / "action.yml").read_text())["runs"]["steps"]


def measure(setting: Setting) -> Iterator[Row]:
    with FakeGitHub(None) as github:
        origin = Repository(setting.scratch / "shortcut/repo", setting.scratch / "home")
        project, jobs = Project(origin, github), Jobs(setting.scratch, github)
        project.start()
        took = {"action": timed(lambda: action(project, jobs))[0], "build": timed(build)[0]}
    ratio = took["action"] / took["build"]
    figures = f"{took['action']:.1f} s against {took['build']:.0f} s: {ratio:.2f} times"
    what = "The Action on an unaffected pull request, against its image's build"
    yield what, figures, "at most 0.33", ratio <= 1 / 3


def build() -> None:
    tag = uuid.uuid4().hex
    call("docker", "build", "--no-cache", "--network", NETWORK, "--tag", tag, PROJECT)
    call("docker", "image", "rm", tag)


def action(project: Project, jobs: Jobs) -> None:
    """Run its three scripts, with an empty home and so with no cache of pip's."""
    event = project.push({"README.md": uuid.uuid4().hex})
    given = {name: value for name, value in os.environ.items() if name.startswith("PIP_")}
    given |= {
        "GITHUB_ACTION_PATH": str(PROJECT),
        "GITHUB_WORKSPACE": str(event.checkout),
        "FAIRTRIAL_TIP": event.head,
    }
    env = {name: "" for step in STEPS for name in step.get("env", {})}
    env |= jobs.environment(event, given)
    for script in ("prepare.sh", "run.sh", "finish.sh"):
        call("bash", Path(PROJECT, "runner/action", script), env=env)
        outputs = finished(0, "", env).outputs
        env |= {f"FAIRTRIAL_{name.upper()}": value for name, value in outputs.items()}
        env["FAIRTRIAL_RUN_LABEL"] = outputs["label"]
    if outputs["verdict"] != "unaffected":
        raise SystemExit(f"Expected the verdict unaffected, not {outputs['verdict']}.")
