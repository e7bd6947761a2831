"""A pull request that changes nothing under test is answered with no image."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.evals.library import case, evals, library, manifest, triggers
from tests.github.job import finished
from tests.github.project import BROKEN, GOOD, config
from tests.support.act import ROOT

STEPS = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
# An engine with no image, which cannot get one.
DOCKER = """#!/bin/sh
echo "$1" >>"$0.calls"
case $1 in image | pull | build | run | create) echo denied; exit 1 ;; esac
"""
# Its pip hands out what is installed here, and only the packages that it was asked for.
PIP = """
import re, sys
from importlib.metadata import distributions
from pathlib import Path

asked = re.findall(r"(?m)^([\\w-]+)==", Path(sys.argv[-1]).read_text())
for each in distributions():
    if each.name.lower().replace("_", "-") in asked:
        for top in {file.parts[0] for file in each.files} - {"..", "__pycache__"}:
            Path("lib", top).symlink_to(each.locate_file(top))
"""


@pytest.fixture
def action(job, tmp_path):
    """Runs action.yml's scripts, and says whether they wanted an image."""
    programs = tmp_path / "bin"
    programs.mkdir()
    (programs / "pip.py").write_text(PIP)
    python = f"""#!/bin/sh
case "$*" in
  *print*) echo "$0" ;;
  *"-m pip"*) exec {sys.executable} {programs}/pip.py "$@" ;;
  *) env >>"$0.env"; exec {sys.executable} "$@" ;;
esac
"""
    for name, text in {"docker": DOCKER, "python3": python}.items():
        (programs / name).write_text(text)
        (programs / name).chmod(0o755)

    def run(event, env=None, **inputs):
        (calls := programs / "docker.calls").write_text("")
        unset = {name: "" for step in STEPS for name in step.get("env", {})}
        given = {
            "PATH": f"{programs}:{os.environ['PATH']}",
            "GITHUB_ACTION_PATH": ROOT,
            "GITHUB_WORKSPACE": event.checkout,
            "FAIRTRIAL_IMAGE": "runner",
            "FAIRTRIAL_RUN_LABEL": "ours",
            "FAIRTRIAL_TIP": event.head,
            "FAIRTRIAL_TARGET": event.payload["pull_request"]["base"]["sha"],
        }
        env = unset | job.environment(event, given | (env or {}), **inputs)
        env["FAIRTRIAL_RESULTS"] = str(Path(env["RUNNER_TEMP"], "results"))
        done = _script("run.sh", env)
        for name in ("verdict", "commenting"):
            env[f"FAIRTRIAL_{name.upper()}"] = done.outputs.get(name, "")
        _script("finish.sh", env)
        return done, bool({"pull", "build", "run", "create"} & {*calls.read_text().split()})

    run.programs = programs
    return run


def _script(name, env):
    command = ["bash", ROOT / "runner/action" / name]
    ran = subprocess.run(command, env=env, capture_output=True, text=True)
    return finished(ran.returncode, ran.stdout + ran.stderr, env)


def test_it_clears_an_earlier_alert_with_no_image(project, job, action, github):
    project.start({"fairtrial.yml": config(gate={"rule": "threshold"})})
    assert job(project.push({"agent.sh": BROKEN})).outputs["verdict"] == "regressed"
    [alert] = github.comments
    shadows = dict.fromkeys(["click.py", "fairtrial.py"], "raise SystemExit(9)")
    event, env = project.push({"agent.sh": GOOD, **shadows}), {"LISTED": "a", "UNLISTED": "b"}

    done, wanted_image = action(event, env, comment="on-change", pass_env="LISTED")

    assert (done.status, done.outputs["verdict"], wanted_image) == (0, "unaffected", False), (
        done.log
    )
    assert [each["id"] for each in github.comments] == [alert["id"]]
    assert "regress" not in github.comment.splitlines()[1].lower()
    assert github.comment.splitlines()[1] in done.summary
    assert done.report["verdict"] == "unaffected"
    assert "state=done" in github.comment and "#artifacts" in github.comment
    seen = (action.programs / "python3.env").read_text().splitlines()
    assert "LISTED=a" in seen and "UNLISTED=b" not in seen


def test_its_few_packages_say_what_all_of_them_would(project, job, action, github):
    rules = {
        "uv": {"forbid": {"ran": ["pip install"]}},
        "tests": {"require": {"answer": [{"regex": "tests? pass"}]}},
        "asks": {"ask": "Did it ask first?"},
    }
    judge = {"agent": "claude", "model": "claude-sonnet-4-6"}
    suite = config(rules=rules, judge=judge, budget={"usd": 3, "usd_per_month": 10})
    suite["variants"] |= {name: {"agent": name} for name in ("claude", "codex", "gemini")}
    project.start({**library("pdf"), "fairtrial.yml": suite})
    event = project.push({"README.md": "Hi."})
    full, comment = job(event), github.comment

    done, wanted_image = action(event)

    assert (full.outputs["verdict"], wanted_image) == ("unaffected", False), full.log + done.log
    assert (done.summary, github.comment) == (full.summary, comment)
    assert "commenting" not in done.outputs


RULES = {"short": {"forbid": {"changed": ["README.md"]}}}
SKILLS = library("pdf")
BUSY = {
    "a variant": ({}, {"agent.sh": BROKEN}),
    "a task": ({}, {"fairtrial.yml": config("answer", "new")}),
    "a rule": ({}, {"fairtrial.yml": config(rules=RULES)}),
    "a renamed config": (
        {"fairtrial.yml": None, "fairtrial.yaml": config()},
        {"fairtrial.yml": config(), "fairtrial.yaml": None, "agent.sh": BROKEN},
    ),
    "a skill": (SKILLS, {"skills/pdf/SKILL.md": manifest("pdf", "gamma")}),
    "an eval": (SKILLS, {"skills/pdf/evals/evals.json": evals("pdf", case("pdf", 2))}),
    "a trigger": (SKILLS, {"skills/pdf/evals/trigger-evals.json": triggers("csv")}),
}


@pytest.mark.parametrize(("before", "change"), BUSY.values(), ids=BUSY)
def test_a_change_under_test_is_never_idle(project, job, github, before, change):
    project.start({path: text for path, text in before.items() if text})
    if gone := {path: None for path, text in before.items() if not text}:
        project.origin.commit(gone)

    done = job(project.push(change), "--if-idle")

    assert (done.status, done.outputs, done.summary, github.comments) == (1, {}, "", [])
    assert "error" not in done.log.lower()


def test_anything_else_is_left_to_the_container_untouched(project, action, github):
    project.start()

    done, wanted_image = action(project.push({"fairtrial.yml": "]"}))

    assert wanted_image
    assert done.outputs == {"verdict": "error"} and "cannot be pulled" in done.summary
    assert github.comments == []


def test_a_machine_that_cannot_plan_uses_the_image(project, action):
    project.start()
    proxy = "http://someone:made-up#password@proxy.invalid"
    (action.programs / "pip.py").write_text(f"raise SystemExit('Failed to parse: {proxy}')")

    done, wanted_image = action(project.push({"README.md": "Hi."}), {"HTTPS_PROXY": proxy})

    assert wanted_image and "Failed to parse: http://***proxy.invalid" in done.log


def test_a_pull_request_starts_no_ssh_and_no_filter_on_the_machine(project, action):
    ran = action.programs / "ran"
    (action.programs / "ssh").write_text(f"#!/bin/sh\necho ssh >>{ran}; exit 1\n")
    (action.programs / "ssh").chmod(0o755)
    project.start()
    suite = config("answer", "new")
    suite["tasks"][1]["repo"] = "ssh://git@ours.invalid/private"
    event = project.push({"fairtrial.yml": suite, ".gitattributes": "* filter=lfs\n"})
    # As actions/checkout leaves it with `lfs: true`.
    project.origin.git("-C", event.checkout, "config", "filter.lfs.clean", f"echo lfs >>{ran}; cat")
    os.utime(event.checkout / "agent.sh", (0, 0))

    _, wanted_image = action(event)

    assert wanted_image and not ran.exists(), ran.read_text()
