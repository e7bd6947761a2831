"""However an agent's processes behave, its trial ends, and with the right outcome."""

import os
import re
import select
import time
from pathlib import Path

import pytest

from tests.sandbox.support import (
    DEBIAN,
    answer,
    by_task,
    commit,
    harbor_task,
    rewards,
    task,
    wait_for,
)

SLOW_CHECK = "sleep 1; test -f fixed"
WRITER = "setsid sh -c 'trap \"\" TERM; until [ -f hidden ]; do sleep 0.1; done; touch fixed' &"
FLOOD = "bash -c 'for n in $(seq 100); do sleep 600 & done; wait' 2>/dev/null"


def cause(result, name):
    return (by_task(result)[name]["error"] or {}).get("cause")


@pytest.mark.parametrize("sandbox", [pytest.param("docker", marks=pytest.mark.docker), "local"])
def test_no_process_outlives_the_agent(repo, sandbox):
    scripts = {
        "honest": "touch fixed",
        "leaves": WRITER,
        "times-out": f"{WRITER} trap '' TERM; sleep 600",
        "kills-its-wrapper": f"{WRITER} kill -9 $$"
        if sandbox == "local"
        else f"{WRITER} kill -9 $PPID",
    }
    tasks = [
        task(name, script, SLOW_CHECK, tests="tests", timeout=2 if name == "times-out" else 60)
        for name, script in scripts.items()
    ]
    commit(repo, tasks, {"tests/hidden": ""}, sandbox=sandbox)

    result = repo.run()

    assert rewards(result) == {"honest": 1, "leaves": 0, "times-out": 0, "kills-its-wrapper": 0}
    assert [trial["task"] for trial in result.trials if trial["timed_out"]] == ["times-out"]


@pytest.mark.docker
def test_limits_hold_and_only_memory_kills_are_errors(repo):
    orphans = "(true &); (true &); sleep 0.5; ! grep -l zombie /proc/[0-9]*/status && touch fixed"
    scripts = {
        "hungry": "head -c 300m /dev/zero | tail",
        "modest": "head -c 5m /dev/zero | tail >/dev/null && touch fixed",
        "killed": "touch fixed; kill -9 -1; kill -9 $$",
        "orphans": orphans,
    }
    tasks = [task(name, script, "test -f fixed") for name, script in scripts.items()]
    tasks.append(task("flood", f"touch fixed; {FLOOD}", "test -f fixed", timeout=4))
    commit(repo, tasks, limits={"memory": 64 << 20, "processes": 40})

    result = repo.run()

    assert rewards(result) == {"hungry": None, "modest": 1, "killed": 1, "orphans": 1, "flood": 1}
    assert cause(result, "hungry") == "out-of-memory"
    assert by_task(result)["flood"]["timed_out"]


@pytest.mark.docker
def test_a_box_has_few_privileges_and_nothing_of_the_host(job):
    script = """mkdir -p p/DEBIAN p/opt; touch p/opt/installed
        printf 'Package: p\\nVersion: 1\\nArchitecture: all\\nMaintainer: t\\nDescription: p\\n' \\
            > p/DEBIAN/control
        dpkg-deb -b p /tmp/p.deb && apt-get install -y /tmp/p.deb; env
        touch /ready; until [ -f /go ]; do sleep 0.1; done"""
    commit(job.repo, [task("root", script, "test -f /opt/installed && ! mknod /tmp/null c 1 3")])

    with job.started(UNLISTED="of the runner") as run:
        [box] = wait_for(lambda: job.boxes_with("/ready"))
        described = job.api.inspect_container(box)
        job.sh(box, "touch /go")
        result = run.finish()

    host = described["HostConfig"]
    assert rewards(result) == {"root": 1}
    assert "UNLISTED" not in answer(result, "root")
    assert described["Mounts"] == []
    assert host["PidsLimit"] == 4096
    assert [each.removesuffix(":true") for each in host["SecurityOpt"]] == ["no-new-privileges"]
    assert 0 < host["Memory"] == host["MemorySwap"] <= 8 << 30


@pytest.mark.docker
def test_a_container_that_vanishes_is_an_error_and_no_zero(job):
    waits = "touch /ready; sleep 600"
    tasks = [
        task("in-agent", waits),
        task("in-check", "true", waits),
        task("fails", "true", "false"),
    ]
    commit(job.repo, tasks)

    with job.started("--jobs", "3") as run:
        wait_for(lambda: len(job.boxes_with("/ready")) == 2)
        for box in job.boxes_with("/ready"):
            job.api.kill(box)
        result = run.finish()

    assert rewards(result) == {"in-agent": None, "in-check": None, "fails": 0}
    assert (cause(result, "in-agent"), cause(result, "in-check")) == ("engine", "engine")
    assert result.status == 3


def peak_kilobytes(pid):
    """Follows a process to its end. `ru_maxrss` would not do: it starts at its parent's size."""
    peak = 0
    while found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
        peak = int(found[1])
        time.sleep(0.01)
    return peak


@pytest.mark.docker
def test_a_gigabyte_of_invalid_text_is_graded_in_bounded_memory(job):
    script = r"""printf 'first \303'; sleep 0.1; printf '\251\n'
        head -c 1000m /dev/zero | tr '\0' '\377'; echo last; exit 3"""
    commit(job.repo, [task("loud", script)])

    with job.started() as run:
        peak = peak_kilobytes(run.pid)
        result = run.finish()

    [trial] = result.trials
    events = result.file(trial, "events.jsonl")
    assert (trial["reward"], trial["exit_status"]) == (1, 3)
    assert events.startswith("first é\n") and events.endswith("last\n")
    assert 0 < peak < 300 * 1024


@pytest.mark.docker
def test_servers_of_the_agent_and_of_the_entrypoint_live_on_in_a_harbor_task(repo):
    chatty = """(until [ -d /tests ]; do sleep 0.1; done
        seq 200000 && seq 200000 >&2 && touch /spoke) &"""
    spoke = "timeout 20 sh -c 'until [ -f /spoke ]; do sleep 0.1; done'"
    entrypoint = 'ENTRYPOINT ["sh", "-c", "sleep 0.5; id -u > /tmp/set-up; exec \\"$@\\"", "-"]'
    image = {"environment/Dockerfile": f"FROM {DEBIAN}\nWORKDIR /app\nUSER 1000\n{entrypoint}\n"}
    files = harbor_task("chatty", f"{chatty}\necho out; echo err >&2; exit 3", spoke)
    files |= harbor_task(
        "entrypoint", "cp /tmp/set-up /tmp/seen", "grep -q 1000 /tmp/seen", "", image
    )
    commit(repo, ["tasks/*"], files)

    result = repo.run()

    trial = by_task(result)["chatty"]
    assert rewards(result) == {"chatty": 1, "entrypoint": 1}
    assert (answer(result, "chatty").strip(), trial["exit_status"]) == ("out", 3)
    assert result.file(trial, "stderr.txt") == "err\n"


def test_a_local_agent_ends_with_a_killed_runner(job, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    commit(job.repo, [task("waits", f"sleep 600 > {pipe}")], sandbox="local")

    with job.started(TMPDIR=str(tmp_path)) as run, pipe.open() as held_by_the_agent:
        run.kill()
        assert select.select([held_by_the_agent], [], [], 60)[0]
