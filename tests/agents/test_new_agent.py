"""A new agent is one file."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fairtrial
from tests.support import command_line
from tests.support.suites import agent, config, task

ACME = '''
from fairtrial.agents import logins
from fairtrial.agents.base import Credential, Launch, Secret
from fairtrial.agents.reader import StreamReader
from fairtrial.agents.vendor import VendorAgent


class AcmeReader(StreamReader):
    tool_kinds = {}

    def read(self, event):
        self.ended, self.trace.answer = True, event.text("said")


class Acme(VendorAgent):
    name, vendor, version, efforts = "acme", "acme-labs", "1.0.0", ()
    reads, skill_folders = ("ACME.md",), ()
    secrets = (Secret("ACME_LOGIN", subscription=True),)

    def install(self, settings):
        return None

    def login(self, settings, environ):
        return logins.FixedLogin(Credential("subscription", environ["ACME_LOGIN"]), "ACME_LOGIN")

    def launch(self, settings, credential, place):
        script = """cp ACME.md done; printf '{"type": "end", "said": "%s"}' "$LOGIN" """
        return Launch(["sh", "-c", script], {"LOGIN": credential.secret})

    def reader(self, settings):
        return AcmeReader(settings)


PROVIDES = [Acme()]
'''
LOGIN = "made-up-acme-login"


@pytest.fixture
def python(repo, tmp_path):
    """Runs Python in the repository, on a copy of the package that has one more file."""
    package = tmp_path / "copy/fairtrial"
    shutil.copytree(Path(fairtrial.__file__).parent, package)
    (package / "agents/acme.py").write_text(ACME)

    def run(*args, **env):
        env = command_line.environment(repo.home, PYTHONPATH=str(package.parent), **env)
        return subprocess.run(
            [sys.executable, *args], cwd=repo.path, env=env, capture_output=True, text=True
        )

    return run


def test_it_runs_with_its_own_files_and_its_login_is_kept_secret(repo, python):
    repo.commit({"fairtrial.yml": config([task()], new={"agent": "acme"}), "ACME.md": "Rule\n"})

    done = python("-m", "fairtrial", "run", "--yes", "--out", "../out", ACME_LOGIN=LOGIN)

    out = repo.path.parent / "out"
    assert done.returncode == 0, done.stderr
    assert [each["reward"] for each in json.loads((out / "report.json").read_text())["trials"]] == [
        1
    ]
    assert not any(LOGIN.encode() in path.read_bytes() for path in out.rglob("*") if path.is_file())


def test_the_action_hands_over_its_input_and_masks_it(python):
    script = (
        "import os; from fairtrial.github import inputs;"
        "print(inputs.runner_environ(os.environ)['ACME_LOGIN'], *inputs.secret_inputs(os.environ))"
    )

    done = python("-c", script, FAIRTRIAL_INPUT_ACME_LOGIN=LOGIN)

    assert done.stdout.split() == [LOGIN, LOGIN], done.stderr


def test_no_config_can_hand_its_login_to_another_agent(repo, python):
    repo.commit({"fairtrial.yml": config(ours=agent("env", env={"LOGIN": "${ACME_LOGIN}"}))})

    done = python("-m", "fairtrial", "plan", ACME_LOGIN=LOGIN)

    assert done.returncode == 2
    assert "ACME_LOGIN holds a subscription login" in done.stderr
