"""The Action's build of the runner image, in a company's network."""

import uuid

import pytest

from tests.github.test_platform import script, step_environment
from tests.support import engine
from tests.support.act import copy_action
from tests.support.suites import IMAGE

pytestmark = pytest.mark.docker

PROXY = "http://someone:madeup/#[p]@ssword*@proxy.invalid:3128"


@pytest.fixture
def build(project, job, tmp_path):
    """Runs the Action's step, with a Dockerfile that runs one command and then fails."""
    project.start()
    action = copy_action(tmp_path / "action")

    def run(command, **env):
        (action / "Dockerfile").write_text(f"FROM {IMAGE}\nRUN {command}; false\n")
        given = {"GITHUB_ACTION_PATH": action, "FAIRTRIAL_BUILD_NETWORK": "none", **env}
        return script("run.sh", step_environment(job, project.event("push"), "absent", **given))

    return run


def test_on_a_named_network_apt_gets_the_proxy_and_nothing_keeps_its_password(build, network):
    mark = uuid.uuid4().hex

    done = build(
        f'echo {mark} "$http_proxy"', FAIRTRIAL_BUILD_NETWORK=network.name, HTTP_PROXY=PROXY
    )

    assert f"{mark} http://***proxy.invalid:3128" in done.log
    assert "ssword" not in done.log + done.summary
    assert mark not in str(engine.client().api.containers(all=True))


@pytest.mark.parametrize(
    ("said", "fix"),
    [
        ("[SSL: CERTIFICATE_VERIFY_FAILED] certificate verify failed", "NODE_EXTRA_CA_CERTS"),
        ("407  Proxy Authentication Required", "login failed"),
        ("Failed to parse: $HTTPS_PROXY", "percent-encoded"),
        ("Temporary failure resolving", "both HTTP_PROXY and HTTPS_PROXY"),
        ("Port could not be cast to integer value as 'madeup'", "Read the log"),
    ],
)
def test_a_failed_build_has_its_own_fix(build, said, fix):
    done = build(f'echo "{said}"', HTTPS_PROXY=PROXY)

    assert (done.status, done.outputs["verdict"]) == (3, "error")
    assert fix in done.summary
    assert "ssword" not in done.log and "madeup" not in done.log
