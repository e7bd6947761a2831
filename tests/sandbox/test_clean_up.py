"""A run leaves nothing behind, and removes nothing that is not a dead run's."""

import os
import signal
import time
import uuid
from contextlib import ExitStack, closing

import pytest

from fairtrial.files import Bundle, File
from fairtrial.sandbox.base import BoxSpec, Command, Compose, ImageSpec, Network
from fairtrial.sandbox.docker import DockerSandbox
from fairtrial.sandbox.engine import Engine
from tests.sandbox.support import DEBIAN, Job, commit, harbor_task, rewards, task, wait_for
from tests.support import engine

pytestmark = pytest.mark.docker

WAITS = "trap '' TERM INT; touch /ready; until [ -f /go ]; do sleep 0.1; done"
TWO_NETWORKS = '[agent]\nnetwork_mode = "allowlist"\nallowed_hosts = ["server.test"]\n'
SIDE = {"side": {"image": DEBIAN, "command": "sleep infinity", "volumes": ["data:/data"]}}
COMPOSE = {"environment/docker-compose.yaml": {"services": SIDE, "volumes": {"data": None}}}


@pytest.fixture
def make():
    """Makes a container of the test's own, and removes it if it is still there."""
    api, mark = engine.client().api, {"fairtrial-test": uuid.uuid4().hex}

    def make(labels, *, running):
        host = api.create_host_config(network_mode="none")
        made = api.create_container(DEBIAN, "sleep 600", labels=labels | mark, host_config=host)
        if running:
            api.start(made)
        return made["Id"]

    def left():
        only = {"label": f"fairtrial-test={mark['fairtrial-test']}"}
        return {one["Id"] for one in api.containers(all=True, filters=only)}

    make.left = left
    yield make
    for container in left():
        api.remove_container(container, force=True)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_removes_everything_and_leaves_a_report(job, number):
    files = harbor_task("a-quick", "true") | harbor_task("waits", WAITS, toml=TWO_NETWORKS)
    commit(job.repo, ["tasks/*"], files)

    with job.started("--jobs", "1") as run:
        wait_for(lambda: job.boxes_with("/ready"))
        assert len(job.things()) >= 3
        run.send_signal(number)
        result = run.finish()

    assert job.things() == []
    assert rewards(result) == {"a-quick": 1}
    assert result.status != 0


def test_after_a_kill_boxes_end_and_the_next_run_removes_the_rest(job, make):
    files = harbor_task("waits", WAITS, toml=TWO_NETWORKS)
    files |= harbor_task("sided", WAITS, files=COMPOSE)
    commit(job.repo, ["tasks/*", task("quick", "true")], files)
    unrelated, other = make({}, running=True), Job(job.repo)

    with other.started("--tasks", "waits") as living:
        with job.started("--tasks", "waits,sided") as run:
            wait_for(lambda: len(job.boxes_with("/ready")) == 2)
            run.kill()
        wait_for(lambda: all("-compose-" in box["Names"][0] for box in job.containers()))
        [box] = wait_for(lambda: other.boxes_with("/ready"))

        assert rewards(job.run("--tasks", "quick")) == {"quick": 1}

        wait_for(lambda: not job.things(), 30)
        assert make.left() == {unrelated}
        other.sh(box, "touch /go")
        assert rewards(living.finish()) == {"waits": 1}


def test_runners_that_cannot_be_seen_are_judged_by_their_container_or_their_time(job, make):
    def of_a_run(*, hours_left, running=False, **labels):
        expires = str(int(time.time() + hours_left * 3600))
        labels |= {"run": uuid.uuid4().hex, "machine": "far", "process": "1:1", "expires": expires}
        return make({f"fairtrial.{key}": value for key, value in labels.items()}, running=running)

    runner = make({}, running=True)
    kept = {
        runner,
        of_a_run(hours_left=1, runner=runner),
        of_a_run(hours_left=1),
    }
    of_a_run(hours_left=1, runner="0" * 64)
    of_a_run(hours_left=-2)
    commit(job.repo, [task("quick", "true")])

    job.run()

    assert make.left() == kept


def test_a_box_ends_at_its_lifetime_and_its_side_services_too(job):
    """The command line gives every box ten minutes to spare, so this asks the sandbox itself."""
    overlay = f"services: {{side: {{image: '{DEBIAN}', command: sleep infinity}}}}"
    compose = Compose(Bundle.of({"c.yaml": File(overlay.encode())}), "c.yaml")
    with closing(DockerSandbox({**os.environ, **job.env})) as sandbox, ExitStack() as boxes:
        image = sandbox.image(ImageSpec(DEBIAN))
        for lifetime, sides in ((600, None), (6, compose), (4, None)):
            spec = BoxSpec(image, lifetime, network=Network("none"), compose=sides)
            box = boxes.enter_context(sandbox.open(spec))
            box.run(Command(["sh", "-c", f"kill -9 -1; touch /lives-{lifetime}"], 60))

        sides_left = 1 if Engine(os.environ).is_podman else 0  # There, only a run removes them.
        wait_for(lambda: len(job.containers(running=True)) == 1 + sides_left)
        assert len(job.boxes_with("/lives-600")) == 1
    assert job.things() == []
