"""24 trivial trials, 4 at once: bare Docker calls, fairtrial and Harbor."""

import io
import json
import os
import tarfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import docker

from benchmarks.overhead.measuring import Row, Setting, call, passing_run, timed
from tests.support.suites import IMAGE, config, task

TRIALS, JOBS = 24, 4
SOLVE = "#!/bin/bash\ntouch /tmp/done\n"
TEST = (
    "#!/bin/bash\nmkdir -p /logs/verifier\ntest -f /tmp/done && echo 1 >/logs/verifier/reward.txt\n"
)
TUNING = "services:\n  main:\n    stop_grace_period: 0s\n    network_mode: bridge\n"


def measure(setting: Setting) -> Iterator[Row]:
    oracle = {"agent": "oracle"}
    inline = config([task(solution="touch done")], "docker", oracle=oracle)
    prebuilt = f'[environment]\ndocker_image = "{IMAGE}"\n'
    project = setting.project(
        "trivial",
        {
            "README.md": "A workspace.\n",
            "fairtrial.yml": inline,
            "harbor.yml": config(["default"], "docker", oracle=oracle),
            **_harbor_task("default", "", {"Dockerfile": f"FROM {IMAGE}\nWORKDIR /app\n"}),
            **_harbor_task("tuned", prebuilt, {"docker-compose.yaml": TUNING}),
        },
    )
    ours = partial(passing_run, project, TRIALS, "--attempts", TRIALS, "--jobs", JOBS)
    rivals = {"bare": bare_calls, "inline": ours, "format": partial(ours, "--config", "harbor.yml")}
    took = setting.medians(**rivals)
    for name, what in (("inline", "an inline task"), ("format", "a Harbor task")):
        ratio = took[name] / took["bare"]
        figures = f"{took[name]:.1f} s against {took['bare']:.1f} s: {ratio:.2f} times"
        most = 1.3 if "inline" in what else 1.5
        title = f"{TRIALS} trials of {what}, against bare calls"
        yield title, figures, f"at most {most}", ratio <= most
    if setting.harbor:
        default, _ = timed(partial(harbor, setting, project.path / "default"))
        tuned, _ = timed(partial(harbor, setting, project.path / "tuned", "--no-delete"))
        ratio = tuned / took["format"]
        figures = f"{tuned:.0f} s tuned: {ratio:.1f} times as long; {default:.0f} s by default"
        yield "The same Harbor task under Harbor", figures, "at least 4", ratio >= 4


def bare_calls() -> None:
    """Start, copy in, run, copy in, check, copy out, remove."""
    api = docker.from_env().api

    def trial(_: int) -> None:
        container = api.create_container(IMAGE, ["sleep", "600"])["Id"]
        api.start(container)
        for name, script in (("solve.sh", SOLVE), ("test.sh", TEST)):
            api.put_archive(container, "/", _archive(name, script))
            api.exec_start(api.exec_create(container, ["bash", f"/{name}"])["Id"])
        b"".join(api.get_archive(container, "/logs/verifier/reward.txt")[0])
        api.remove_container(container, force=True)

    with ThreadPoolExecutor(JOBS) as pool:
        list(pool.map(trial, range(TRIALS)))


def harbor(setting: Setting, folder: Path, *flags: str) -> None:
    """In a network namespace of its own, so that it reaches nothing but the engine's socket."""
    jobs = setting.scratch / f"jobs-{os.urandom(4).hex()}"
    env = {**os.environ, "HOME": str(setting.scratch / "home"), "HARBOR_TELEMETRY": "off"}
    argv = "run", "-p", folder, "-a", "oracle", "-k", TRIALS, "-n", JOBS, "-o", jobs, "-q", "-y"
    call("unshare", "-n", setting.harbor, *argv, *flags, env=env)
    results = [json.loads(path.read_text()) for path in jobs.glob("*/*/result.json")]
    if [each["verifier_result"]["rewards"] for each in results] != [{"reward": 1}] * TRIALS:
        raise SystemExit(f"Harbor did not pass {TRIALS} trials in {jobs}.")


def _harbor_task(name: str, toml: str, environment: dict[str, str]) -> dict[str, str]:
    files = {"task.toml": toml, "instruction.md": "Finish.", "solution/solve.sh": SOLVE}
    files |= {"tests/test.sh": TEST} | {f"environment/{n}": text for n, text in environment.items()}
    return {f"{name}/{path}": text for path, text in files.items()}


def _archive(name: str, text: str) -> bytes:
    buffer, member = io.BytesIO(), tarfile.TarInfo(name)
    member.size = len(text)
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        archive.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()
