"""When the engine fails, trials are errors that a resumed run makes up for, and never scores."""

import contextlib
import os
import re
import socket
import tempfile
import threading

import pytest

from fairtrial.sandbox.engine import Engine
from tests.sandbox.support import by_task, commit, rewards, task, wait_for

pytestmark = pytest.mark.docker

HOST = os.environ.get("DOCKER_HOST", "unix:///var/run/docker.sock")


@contextlib.contextmanager
def relay_to_the_engine(edit=lambda data: data):
    """Gives a DOCKER_HOST that works until the block ends, since the engine itself is shared."""
    ends = []

    def copy(source, target):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                target.sendall(edit(data))
            target.shutdown(socket.SHUT_WR)

    def accept():
        with contextlib.suppress(OSError):
            while client := ends[0].accept()[0]:
                ends.extend([client, engine := socket.socket(socket.AF_UNIX)])
                engine.connect(HOST.removeprefix("unix://"))
                for pair in ((client, engine), (engine, client)):
                    threading.Thread(target=copy, args=pair, daemon=True).start()

    with tempfile.TemporaryDirectory() as folder:
        ends.append(socket.create_server(f"{folder}/socket", family=socket.AF_UNIX))
        threading.Thread(target=accept, daemon=True).start()
        yield f"unix://{folder}/socket"
    for end in ends:
        with end, contextlib.suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)


@pytest.mark.skipif(not HOST.startswith("unix://"), reason="needs an engine on a Unix socket")
def test_a_lost_engine_leaves_a_run_that_can_be_resumed(job):
    waits = "touch /ready; until [ -f /go ]; do sleep 0.1; done"
    commit(job.repo, [task("a-quick", "true"), task("waits", "true", waits)])

    with contextlib.ExitStack() as running:
        with relay_to_the_engine() as host:
            run = running.enter_context(job.started("--jobs", "1", DOCKER_HOST=host))
            wait_for(lambda: job.boxes_with("/ready"))
        lost = run.finish()
    assert (lost.status, rewards(lost)) == (3, {"a-quick": 1, "waits": None})
    wait_for(lambda: not job.things())

    with job.started("--resume", "--out", lost.out) as run:
        job.sh(*wait_for(lambda: job.boxes_with("/ready")), "touch /go")
        assert run.finish().status == 0
    assert rewards(lost) == {"a-quick": 1, "waits": 1}


@pytest.mark.skipif(not HOST.startswith("unix://"), reason="needs an engine on a Unix socket")
def test_an_engine_that_cannot_limit_processors_runs_without_and_says_so(job):
    if Engine(os.environ).is_podman:
        pytest.skip("Podman does not say what it can limit")
    commit(job.repo, [task("limited", "true", limits={"cpus": 1})])
    asked = []

    def as_if_rootless(data):
        asked.extend(re.findall(rb'"NanoCpus": (\d+)', data))
        return data.replace(b'"CpuCfsQuota":true', b'"CpuCfsQuota":null')

    with relay_to_the_engine(as_if_rootless) as host:
        result = job.run(DOCKER_HOST=host)

    assert (rewards(result), set(asked)) == ({"limited": 1}, {b"0"})
    assert "cannot limit `cpus`" in " ".join(result.report["notices"])


@pytest.mark.skipif(not HOST.startswith("unix://"), reason="needs an engine on a Unix socket")
@pytest.mark.parametrize("network", ["none", "ours"])
def test_a_build_network_that_podman_would_ignore_is_refused(job, network):
    commit(job.repo, [task("built", "true", setup="true")])

    def as_if_podman(data):
        return data.replace(b'"Name":"Engine"', b'"Name":"Podman"')

    with relay_to_the_engine(as_if_podman) as host:
        result = job.run(DOCKER_HOST=host, FAIRTRIAL_BUILD_NETWORK=network)

    assert result.status == 2
    assert "Podman builds on its machine's network" in " ".join(result.output.split())


def test_a_full_disk_is_an_error(repo):
    small_disk = "rm -r /fairtrial/scratch; ln -s /dev/shm /fairtrial/scratch"
    scripts = {
        "full": f"{small_disk}; cat /dev/zero > /dev/shm/all",
        "room": f"{small_disk}; exit 254",
    }
    commit(repo, [task(name, script, "false") for name, script in scripts.items()])

    result = repo.run()

    assert rewards(result) == {"full": None, "room": 0}
    assert "disk is full" in by_task(result)["full"]["error"]["detail"]
