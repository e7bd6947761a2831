"""Small benchmarks whose agent is a shell script, and a view of what their runs left behind."""

import json
import os
import subprocess
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

from tests.support import command_line, engine

DEBIAN = "debian:trixie-slim"
PYTHON = "python:3.13-slim"


def task(name, script, check="true", **settings):
    """The agent runs the prompt."""
    source = {} if "dockerfile" in settings else {"image": DEBIAN}
    return {
        "name": name,
        "prompt": script,
        "workspace": "work",
        "check": check,
        **source,
        **settings,
    }


def commit(repo, tasks, files=None, **settings):
    variants = {"script": {"agent": "command", "command": 'eval "$(cat)"', "files": []}}
    config = {"tasks": tasks, "variants": variants, "retries": 0, **settings}
    repo.commit({"fairtrial.yml": config, "work/README": "A workspace.\n", **(files or {})})


def harbor_task(name, script, test="true", toml="", files=None):
    """Its reward is 1 if `test` succeeds."""
    own = {
        "task.toml": toml,
        "instruction.md": script,
        "environment/Dockerfile": f"FROM {PYTHON}\nWORKDIR /app\n",
        "tests/test.sh": f"if {test}; then echo 1; else echo 0; fi > /logs/verifier/reward.txt\n",
        **(files or {}),
    }
    return {f"tasks/{name}/{path}": content for path, content in own.items()}


def docker_config(folder, **config):
    """The variable for a `docker` command that has this config.json, and its usual plugins."""
    (settings := folder / "docker").mkdir()
    (settings / "config.json").write_text(json.dumps(config))
    usual = os.environ.get("DOCKER_CONFIG") or Path.home() / ".docker"
    (settings / "cli-plugins").symlink_to(Path(usual, "cli-plugins"))
    return {"DOCKER_CONFIG": str(settings)}


def by_task(result):
    return {trial["task"]: trial for trial in result.trials}


def rewards(result):
    return {name: trial["reward"] for name, trial in by_task(result).items()}


def answer(result, name):
    return result.file(by_task(result)[name], "answer.md")


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return value


class Job:
    """The runs of one test, told apart from all others on the engine by their label."""

    def __init__(self, repo):
        self.repo = repo
        self.env = {"FAIRTRIAL_RUN_LABEL": uuid.uuid4().hex}
        self.api = engine.client().api
        self._only = {"label": f"fairtrial.job={self.env['FAIRTRIAL_RUN_LABEL']}"}

    def run(self, *args, **env):
        return self.repo.run(*args, env={**self.env, **env})

    @contextmanager
    def started(self, *args, **env):
        """A run in the background, whose `finish()` gives its result."""
        out = self.repo.path.parent / f"out-{uuid.uuid4().hex[:6]}"
        process = subprocess.Popen(
            [command_line.EXECUTABLE, "run", "--out", out, *args],
            cwd=self.repo.path,
            env=command_line.environment(self.repo.home, **self.env, **env),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

        def finish():
            streams = process.communicate()
            return command_line.Result(process.returncode, *streams, out)

        process.finish = finish
        with process:
            try:
                yield process
            finally:
                process.terminate()

    def containers(self, *, running=False):
        return self.api.containers(all=not running, filters=self._only)

    def things(self):
        volumes = self.api.volumes(self._only)["Volumes"] or []
        return [*self.containers(), *self.api.networks(filters=self._only), *volumes]

    def boxes_with(self, path):
        """The running containers in which an agent has made this file."""
        return [box["Id"] for box in self.containers(running=True) if self._has(box["Id"], path)]

    def sh(self, container, script):
        process = self.api.exec_create(container, ["sh", "-c", script])
        return self.api.exec_start(process).decode()

    def _has(self, container, path):
        try:
            return path in [change["Path"] for change in self.api.diff(container) or ()]
        except OSError:
            return False
