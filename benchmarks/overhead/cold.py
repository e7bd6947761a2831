"""What a fresh Actions runner does first, against plain installs of the same packages."""

import os
import re
import uuid
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from benchmarks.overhead.measuring import Row, Setting, call, timed
from fairtrial.agents.base import Settings
from fairtrial.agents.registry import find
from fairtrial.sandbox.docker import DockerSandbox
from fairtrial.trials.invocation import tools_for
from tests.support.engine import client

PROJECT = Path(__file__).parents[2]
NETWORK = os.environ.get("FAIRTRIAL_BUILD_NETWORK", "default")


def measure(_: Setting) -> Iterator[Row]:
    took = {"plain": timed(plain)[0], "ours": timed(ours)[0]}
    ratio = took["ours"] / took["plain"]
    figures = f"{took['ours']:.0f} s against {took['plain']:.0f} s: {ratio:.2f} times"
    yield "Runner image built and Claude Code fetched", figures, "at most 1.3", ratio <= 1.3


def ours() -> None:
    nonce = uuid.uuid4().hex
    call("docker", "build", "--no-cache", "--network", NETWORK, "--tag", nonce, PROJECT)
    (tool,) = tools_for(find("claude").prepare(Settings("claude")))
    with closing(DockerSandbox(os.environ)) as sandbox:
        sandbox.install(replace(tool, name=nonce, script=f"# {nonce}\n{tool.script}"))
    for volume in client().volumes.list(filters={"name": nonce}):
        volume.remove()
    call("docker", "image", "rm", nonce)


def plain() -> None:
    """One after the other, each in a container of its own."""
    debian = re.findall(r"apt-get install (.*?) \\", (PROJECT / "Dockerfile").read_text())
    assert debian
    version = find("claude").prepare(Settings("claude")).version
    lock = (PROJECT / "requirements.lock").read_text()
    pins = "\n".join(line.rstrip("\\ ") for line in lock.splitlines() if "==" in line)
    for image, script in (
        ("debian:trixie-slim", f"apt-get update && apt-get install {' '.join(debian)}"),
        ("python:3.13-slim", 'echo "$0" >pins && pip install --ignore-installed -r pins'),
        ("node:22-slim", f"npm install --global @anthropic-ai/claude-code@{version}"),
    ):
        call("docker", "run", "--rm", "--network", NETWORK, image, "sh", "-c", script, pins)
