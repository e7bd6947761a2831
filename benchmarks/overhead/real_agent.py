"""A trial with the real Claude Code, against that CLI under plain `docker run`."""

import os
from collections.abc import Iterator
from contextlib import closing
from functools import partial

from benchmarks.overhead.measuring import Row, Setting, call, passing_run
from fairtrial.agents.base import Credential, Place, Settings
from fairtrial.agents.registry import find
from fairtrial.sandbox.docker import DockerSandbox
from fairtrial.trials.invocation import tools_for
from tests.support.engine import InternalNetwork, client
from tests.support.model import ScriptedModel
from tests.support.suites import IMAGE, config

TOKEN = "sk-ant-oat01-made-up-for-the-benchmark"
MORE = 10
SCRIPT = [{"replies": [{"shell": "touch done"}, {"text": "Done."}]}]


def measure(setting: Setting) -> Iterator[Row]:
    network = InternalNetwork()
    try:
        with ScriptedModel(network, SCRIPT) as model:
            variant = {"agent": "claude", "model": "claude-sonnet-4-6", "base_url": model.url}
            suite = config(None, "docker", network=network.name, claude=variant)
            project = setting.project(
                "claude", {"fairtrial.yml": suite, "README.md": "A workspace."}
            )

            def ours(trials: int) -> None:
                flags = "--attempts", trials, "--jobs", 1
                passing_run(project, trials, *flags, CLAUDE_CODE_OAUTH_TOKEN=TOKEN)

            plain = _plain(network.name, model.url, variant["model"])
            took = setting.medians(plain=plain, one=partial(ours, 1), many=partial(ours, 1 + MORE))
    finally:
        network.remove()
    each = (took["many"] - took["one"]) / MORE
    extra = each - took["plain"]
    figures = (
        f"{each:.2f} s against {took['plain']:.2f} s: {extra:+.2f} s; "
        f"a whole run of one trial, with reports, {took['one']:.1f} s"
    )
    yield "Each trial with Claude Code, against `docker run`", figures, "at most +1 s", extra <= 1


def _plain(network: str, url: str, model: str) -> partial[str]:
    agent = find("claude")
    settings = agent.prepare(Settings("claude", model, base_url=url))
    (tool,) = tools_for(settings)
    with closing(DockerSandbox(os.environ)) as sandbox:
        sandbox.install(tool)
    pointers = client().volumes.list(
        filters={"name": f"-{tool.name}-{tool.version}-", "label": "fairtrial.files"}
    )
    volume = max(pointers, key=lambda each: each.attrs["CreatedAt"]).attrs["Labels"][
        "fairtrial.files"
    ]
    launch = agent.launch(
        settings, Credential("subscription", TOKEN, url), Place("/tmp", "/root", "/cli")
    )
    flags = "--rm", "--network", network, "-v", f"{volume}:/cli:ro", "-w", "/tmp"
    names = [f"--env={name}" for name in launch.env]
    # Nothing is copied into this container, and `--settings` takes a file's text as well.
    texts = {f"/root/{path}": file.text for path, file in launch.home_files.items()}
    words = [texts.get(word, word) for word in launch.argv]
    argv = "sh", "-c", 'echo Finish. | "$@" && test -f done', "sh", *words
    return partial(
        call, "docker", "run", *flags, *names, IMAGE, *argv, env={**os.environ, **launch.env}
    )
