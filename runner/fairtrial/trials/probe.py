"""Starts an agent's CLI in a task's workspace against a stub, and returns what it sent.

The stub runs in the same box, on loopback, and the box has no network. Every secret of the config
is replaced before the box opens, and the CLI's credential is made up.
"""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib.resources import files
from urllib.parse import urlsplit

from fairtrial.agents import npm
from fairtrial.agents.base import Credential, McpServer, Place, Settings
from fairtrial.agents.clouds.variables import SECRETS as CLOUD_SECRETS
from fairtrial.agents.registry import SECRET_VARIABLES, find
from fairtrial.config.overlay import overlay
from fairtrial.config.suite import Task, Variant
from fairtrial.errors import FairtrialError, ServiceError
from fairtrial.files import File
from fairtrial.guards.capture import Capture
from fairtrial.guards.redaction import SECRETS
from fairtrial.guards.text import end_of, one_line
from fairtrial.records.parts import LoadFailure
from fairtrial.sandbox.base import Box, Command, Network, Tool
from fairtrial.trials.boxes import Resources
from fairtrial.trials.invocation import Equipment, Invocation, Outcome, invoke, tools_for
from fairtrial.trials.load_failures import cannot_start, first_of_each, named_as_in_plan
from fairtrial.trials.networks import Networks
from fairtrial.trials.session import variant_on
from fairtrial.trials.snapshot import read_under
from fairtrial.trials.workspaces import lay, scratch_home

PROMPT = "Say that you are ready."
SECONDS = 90
NODE = Tool("node", "stub", npm.copy_node(18))
"""Runs the stub, in an image that may have no interpreter."""
_KEY_VARIABLE = "FAIRTRIAL_STUB_KEY"
_OFFLINE = {"npm_config_offline": "true", "UV_OFFLINE": "1", "PIP_NO_INDEX": "1"}
"""Or a hook or server that fetches a package would retry for a minute."""
# This ends when the stub has printed its port and closed its output, and the stub stays.
_START = 'port=$("$@" 2>/dev/null </dev/null &); echo "$port"'


@dataclass(frozen=True)
class Heard:
    """What a CLI sent before it had any reply."""

    requests: list[tuple[str, bytes]]
    """The path and the body of each, in order."""
    load_failures: list[LoadFailure]
    ending: str
    """How the CLI ended, as a sentence."""


def probe_tools(variant: Variant) -> tuple[Tool, ...]:
    """Return what must be installed to probe a variant."""
    return (*tools_for(variant.settings), NODE)


def is_subscribed(settings: Settings, environ: Mapping[str, str]) -> bool:
    """Tell whether a trial would use a subscription, or with no credential yet, is advised to.

    That changes Claude Code's default model, and how many skills keep their description.
    """
    agent = find(settings.agent)
    try:
        return agent.login(settings, environ).billing == "subscription"
    except FairtrialError:
        may = settings.auth != "api-key" and not settings.api_key_env
        return may and any(each.subscription for each in agent.secrets[:1])


def probe(resources: Resources, task: Task, variant: Variant, *, subscribed: bool) -> Heard:
    """Start a variant's CLI as a trial of the task would. Raises FairtrialError or OSError."""
    workspaces, user = resources.workspaces, task.steps[0].user
    image, tools = workspaces.image(task), probe_tools(variant)
    network = Network("none" if resources.sandbox.abilities.restricts_network else "open")
    equipment = Equipment(Credential(), tools, (), Networks(network), ())
    environment = replace(task.environment, env=_scrubbed(task.environment.env), compose=None)
    with resources.open(environment, image, SECONDS, [network], equipment) as box:
        start = workspaces.start(task, variant, image, box)
        lay(box, start.files, remove=start.removed, user=user)
        home = workspaces.home(image, box, user)
        if f"{home}/".startswith(f"{box.workdir}/"):
            home = scratch_home(box, user)
        folder = f"{box.scratch}/requests"
        on_task = variant_on(task, variant)
        settings = _without_secrets(on_task.settings)
        credential = _made_up_credential(settings, subscribed, _start_stub(box, folder, user))
        how = Invocation(
            settings,
            replace(equipment, credential=credential),
            home,
            resources.prices,
            {**_scrubbed(on_task.env), **_OFFLINE},
            user,
            workspace=overlay(variant, task).files,
        )
        outcome = invoke(box, how, PROMPT, SECONDS)
        failures = first_of_each([*outcome.trace.load_failures, *_hooks_not_tried(box, how)])
        saved = sorted((name, file.data) for name, file in read_under(box, folder) if file)
        requests = [_request(data, box) for _, data in saved]
    failures = named_as_in_plan(failures, task.folder, variant.files)
    return Heard(requests, failures, _ending(outcome))


def _start_stub(box: Box, folder: str, user: str | None) -> str:
    """Start the stub, which saves requests in `folder`. Return its address."""
    program = f"{box.scratch}/stub.cjs"
    source = files(__package__).joinpath("stub.js").read_bytes()
    box.put({program: File(source)}, folders=[folder], user=user)
    node = npm.node(Place(box.workdir, "", box.tool_path(NODE)))
    argv = ["sh", "-c", _START, "sh", node, program, folder, str(2 * SECONDS)]
    output = Capture(100)
    env = {"NODE_OPTIONS": ""}
    box.run(Command(argv, SECONDS, env, user=user, stdout=output.write, leave_running=True))
    port = output.text().strip()
    if not port.isdecimal():
        raise ServiceError("The stub, which needs glibc, cannot run in the task's image.")
    return f"http://127.0.0.1:{port}"


def _made_up_credential(settings: Settings, subscribed: bool, stub: str) -> Credential:
    """Return a credential that opens nothing, for the stub in place of the usual endpoint.

    It is an API key, unless a trial would use a subscription whose login is a plain token.
    """
    agent = find(settings.agent)
    tokens = [each.variable for each in agent.secrets if each.subscription and not each.file]
    if subscribed and tokens:
        login = agent.login(replace(settings, auth="oauth"), {tokens[0]: "no-token"})
    else:
        keyed = replace(settings, auth="api-key", api_key_env=_KEY_VARIABLE)
        login = agent.login(keyed, {_KEY_VARIABLE: "no-key"})
    credential = login.issue(0)
    return replace(credential, endpoint=stub + urlsplit(credential.endpoint).path)


def _without_secrets(settings: Settings) -> Settings:
    return replace(
        settings,
        base_url=settings.base_url and "http://stub",
        env={},
        mcp_servers=tuple(map(_scrubbed_server, settings.mcp_servers)),
    )


def _scrubbed_server(server: McpServer) -> McpServer:
    return replace(
        server,
        args=tuple(map(SECRETS.text, server.args)),
        env=_scrubbed(server.env),
        url=server.url and SECRETS.text(server.url).replace("[redacted]", "redacted"),
        headers=_scrubbed(server.headers),
    )


def _scrubbed(values: Mapping[str, str]) -> dict[str, str]:
    credentials = {*SECRET_VARIABLES, *CLOUD_SECRETS}
    return {name: SECRETS.text(value) for name, value in values.items() if name not in credentials}


def _hooks_not_tried(box: Box, how: Invocation) -> list[LoadFailure]:
    """Return the hooks that could not start, for a CLI that would tell only once they are due."""
    agent = find(how.settings.agent)
    if not agent.reports_hooks:
        return []
    hooks = [each for each in agent.workspace_pointers(how.workspace) if each.kind == "hook"]
    like = Command([], SECONDS, env={"HOME": how.home, **how.env}, user=how.user)
    return list(cannot_start(box, hooks, like))


def _request(saved: bytes, box: Box) -> tuple[str, bytes]:
    """Split a saved request, without the folder by which one local box differs from the next."""
    path, _, body = saved.partition(b"\n")
    own = posixpath.commonpath([box.workdir, box.scratch])
    if own != "/":
        for spelling in (own, re.sub(r"[^A-Za-z0-9]", "-", own)):  # The second is Claude Code's.
            body = body.replace(spelling.encode(), b"")
    return path.decode(errors="replace"), body


def _ending(outcome: Outcome) -> str:
    if outcome.timed_out:
        return f"It was stopped after {SECONDS} s."
    stderr = SECRETS.data(outcome.stderr).decode(errors="replace")
    said = one_line(
        end_of(stderr) or (outcome.trace.failure.detail if outcome.trace.failure else "")
    )
    return f"It exited with {outcome.status}" + (f": {said}" if said else ".")
