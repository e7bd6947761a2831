"""Runs a workflow under `act`, on this machine's engine, with no way out to the network."""

import json
import os
import re
import shutil
import subprocess
import sys
import uuid
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest
import yaml

from tests.support import command_line
from tests.support.fake_github import SERVER_URL
from tests.support.fake_github_server import API, REPOSITORY, TOKEN

ROOT = Path(__file__).parents[2]
WORKFLOWS = ROOT / "examples" / "workflows"
ACTION = "OWNER/fairtrial@v0"
"""How the example workflows name the Action."""
SESSION = uuid.uuid4().hex
"""Gives this process image tags of its own, which it can remove while others run."""

# These stand in for GitHub's artifact store with a folder.
STUBS = {
    "actions/upload-artifact": (
        ["name", "path", "if-no-files-found", "include-hidden-files", "overwrite"],
        'rm -rf "${ARTIFACTS:?}/$NAME"; cp -r "$FOLDER" "$ARTIFACTS/$NAME"\n'
        'echo "artifact-url=$GITHUB_SERVER_URL/artifacts/$NAME" >>"$GITHUB_OUTPUT"',
    ),
    "actions/download-artifact": (
        ["pattern", "path"],
        'mkdir -p "$FOLDER"\n'
        'find "$ARTIFACTS" -maxdepth 1 -name "$PATTERN" -exec cp -r {} "$FOLDER" \\;',
    ),
}


@dataclass
class Outcome:
    status: int
    log: str
    events: list

    @property
    def outputs(self):
        found = [each for each in self.events if each.get("command") == "set-output"]
        return {each["name"]: each["arg"] for each in found if each["arg"]}

    @property
    def summary(self):
        return "".join(each["content"] for each in self.events if each.get("command") == "summary")

    @property
    def text(self):
        return "\n".join(each["msg"].rstrip() for each in self.events)


class Act:
    def __init__(self, folder, github, network, tags):
        self.folder = folder
        self.artifacts = folder / "artifacts"
        self.artifacts.mkdir(parents=True)
        self.action = copy_action(folder / "action")
        self._github = github
        self._network = network
        self._tags = tags

    def run_as_hosted(self, workflow, event, wheels):
        """As on a hosted runner: no runner image yet, and the steps themselves can reach GitHub.

        That is a copy of the fake, inside act's namespace, so no container can reach it.
        """
        (self.action / "runner/session").write_text(uuid.uuid4().hex)
        (state := self.folder / "github.json").write_text(json.dumps(self._github.state()))
        env = {
            "GITHUB_API_URL": f"http://127.0.0.1{API}",
            "FAIRTRIAL_RUNNER_NETWORK": "",
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": wheels,
        }
        beside = [sys.executable, Path(__file__).with_name("beside_github.py"), state]
        outcome = self.run(workflow, event, env=env, wrapper=beside)
        self._github.state(**json.loads(state.read_text()))
        return outcome

    def run(self, workflow, event, secrets=None, env=None, inputs=None, wrapper=()):
        """`workflow` is a file or a dict, and `event` comes from tests.github.project."""
        text = workflow.read_text() if isinstance(workflow, Path) else yaml.safe_dump(workflow)
        (self.folder / "workflow.yml").write_text(text)
        payload = {**event.payload, "inputs": inputs} if inputs else event.payload
        (self.folder / "event.json").write_text(json.dumps(payload))
        variables = {
            "GITHUB_API_URL": self._github.api_url,
            "GITHUB_SERVER_URL": SERVER_URL,
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_REF": event.ref,
            "SHA_REF": event.commit,
            "GITHUB_RUN_ID": event.run_id,
            "FAIRTRIAL_RUNNER_NETWORK": self._network.name,
            "ARTIFACTS": self.artifacts,
            **(env or {}),
        }
        secrets = {"GITHUB_TOKEN": TOKEN, **(secrets or {})}
        command = [
            *_without_network(),
            *wrapper,
            Path(sys.executable).with_name("act"),
            event.name,
            *("--json", "--rm", "--no-cache-server", "--container-daemon-socket=-"),
            *("--artifact-server-addr=127.0.0.1", "--platform=ubuntu-latest=-self-hosted"),
            f"--actor={event.actor}",
            f"--eventpath={self.folder / 'event.json'}",
            f"--workflows={self.folder / 'workflow.yml'}",
            *(f"--env={name}={value}" for name, value in variables.items()),
            *(f"--secret={name}" for name in secrets),
            *(f"--local-repository={uses}={path}" for uses, path in self._actions(text).items()),
        ]
        # A secret given by name is read from the environment, and stays off the command line.
        environment = command_line.environment(
            self.folder / "home", ACT_DISABLE_VERSION_CHECK="1", **secrets
        )
        done = subprocess.run(
            command,
            cwd=event.checkout,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        )
        lines = done.stdout.splitlines()
        events = [json.loads(line) if line.startswith("{") else {"msg": line} for line in lines]
        self._tags.update(re.findall(r"fairtrial-runner:[0-9a-f]{16}", done.stdout))
        return Outcome(done.returncode, done.stdout, events)

    def _actions(self, workflow):
        mapped = {ACTION: self.action}
        for name, (inputs, script) in STUBS.items():
            stub = self.folder / "stubs" / name
            stub.mkdir(parents=True, exist_ok=True)
            (stub / "action.yml").write_text(yaml.safe_dump(_stub(inputs, script)))
            text = workflow + (self.action / "action.yml").read_text()
            mapped |= dict.fromkeys(re.findall(rf"{name}@\w+", text), stub)
        return mapped


def copy_action(folder):
    """act copies a mapped folder whole, so it gets one without the virtual environment."""
    shutil.copytree(
        ROOT / "runner", folder / "runner", ignore=shutil.ignore_patterns("__pycache__")
    )
    for name in ("action.yml", "Dockerfile", ".dockerignore", "requirements.lock"):
        shutil.copy(ROOT / name, folder)
    (folder / "runner/session").write_text(SESSION)
    return folder


def _stub(inputs, script):
    names = {"NAME": "name", "FOLDER": "path", "PATTERN": "pattern"}
    env = {name: f"${{{{ inputs.{key} }}}}" for name, key in names.items() if key in inputs}
    return {
        "inputs": {name: {} for name in inputs},
        "outputs": {"artifact-url": {"value": "${{ steps.copy.outputs.artifact-url }}"}},
        "runs": {
            "using": "composite",
            "steps": [{"id": "copy", "shell": "bash", "run": script, "env": env}],
        },
    }


@cache
def _without_network():
    """act dials a public address as it starts, so it gets a network namespace of its own."""
    for way in (["unshare", "-n"], ["unshare", "--map-current-user", "--keep-caps", "-n"]):
        if shutil.which("unshare") and not subprocess.run([*way, "true"]).returncode:
            return way
    reason = "needs `unshare -n`, as root or with user namespaces, to keep act offline"
    return pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)
