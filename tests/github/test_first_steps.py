"""Under `act`: pull requests on a machine with no runner image, and the doctor of `init`."""

import subprocess
import sys

import pytest

from tests.github.project import BROKEN, GOOD, config
from tests.github.test_action import QUICK_GATE, uploaded, workflow
from tests.support import engine
from tests.support.act import ROOT, Act
from tests.support.suites import IMAGE

pytestmark = pytest.mark.docker


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    """The locked packages, since pip reaches no index under act."""
    folder = tmp_path_factory.mktemp("wheels")
    download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--dest", folder]
    subprocess.check_call([*download, "--requirement", ROOT / "requirements.lock"])
    return folder


@pytest.fixture
def new_machine(tmp_path, github, network, tags):
    """Unlike `act`, it leaves the fake GitHub on loopback."""
    return Act(tmp_path / "act", github, network, tags)


def initialised(project):
    """Return the workflow that `init` writes for a repository with a CLAUDE.md."""
    project.origin.commit({"CLAUDE.md": "Be brief.\n"})
    done = project.origin.fairtrial("init", "--action", "OWNER/fairtrial")
    assert done.status == 0, done.output
    project.origin.commit()
    return project.origin.path / ".github/workflows/fairtrial.yml"


def test_an_alert_is_cleared_with_no_image(project, job, new_machine, github, wheels):
    project.start({"fairtrial.yml": config(**QUICK_GATE)})
    assert job(project.push({"agent.sh": BROKEN})).outputs["verdict"] == "regressed"
    [alert] = github.comments

    done = new_machine.run_as_hosted(workflow(), project.push({"agent.sh": GOOD}), wheels)

    assert (done.status, done.outputs["verdict"]) == (0, "unaffected"), done.text
    assert not engine.client().images.list(done.outputs["image"])
    assert done.outputs["comment-url"] == alert["html_url"]
    assert "Unaffected" in github.comment and "Unaffected" in done.summary
    assert uploaded(new_machine)["verdict"] == "unaffected"


def test_a_change_under_test_goes_on_to_the_image(project, new_machine, github, wheels):
    steps = initialised(project)
    (new_machine.action / "Dockerfile").write_text(f"FROM {IMAGE}\nNO-SUCH-INSTRUCTION\n")

    done = new_machine.run_as_hosted(steps, project.push({"CLAUDE.md": "Talk."}), wheels)

    assert (done.status, done.outputs["verdict"]) == (1, "error"), done.text
    assert "The runner image did not build" in done.summary
    assert github.requests("GET .*/pulls/") and not github.comments


def test_started_by_hand_it_runs_the_doctor(project, act, github):
    steps = initialised(project)
    suite = config(sandbox="docker", network="none")
    suite["tasks"][0]["image"] = IMAGE
    project.start({"fairtrial.yml": suite})
    github.state(pulls={"1": {}})

    done = act.run(steps, project.event("workflow_dispatch"), inputs={"doctor": "checks"})

    assert (done.status, done.outputs["verdict"]) == (0, "skipped"), done.text
    assert "Wrote one on pull request 1, and deleted it" in done.summary
    assert "No check failed" in done.summary
    assert (github.comments, [*act.artifacts.iterdir()]) == ([], [])
