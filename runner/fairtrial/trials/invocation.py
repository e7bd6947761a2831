"""Runs an agent's process once in a box, and reads what it did."""

import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from fairtrial.agents.base import Credential, Ending, Launch, Login, Place, Settings
from fairtrial.agents.clouds.variables import SECRETS as CLOUD_SECRETS
from fairtrial.agents.installed import Installed, called_by, installed_names
from fairtrial.agents.prices import Price, priced_trace
from fairtrial.agents.registry import find
from fairtrial.config.suite import Access
from fairtrial.errors import ConfigError
from fairtrial.files import File, Files
from fairtrial.guards import limits
from fairtrial.guards.capture import Capture
from fairtrial.guards.redaction import SECRETS
from fairtrial.records.failure import Failure
from fairtrial.records.parts import LoadFailure
from fairtrial.records.trace import Trace
from fairtrial.sandbox.base import (
    Box,
    BuildError,
    Command,
    Exit,
    KeyUse,
    Network,
    Route,
    Sandbox,
    Tool,
)
from fairtrial.trials.load_failures import blocked, cannot_start, first_of_each, not_loaded
from fairtrial.trials.networks import Networks, model_hosts
from fairtrial.trials.session import is_decided
from fairtrial.trials.snapshot import read_under
from fairtrial.trials.workspaces import lay

LONGEST_WAIT = 300
"""Seconds. Past this, a provider that keeps refusing has made the try an error."""


@dataclass(frozen=True)
class Equipment:
    """What an agent needs of a box: its CLI, one credential and a way to its model."""

    credential: Credential
    tools: tuple[Tool, ...]
    routes: tuple[Route, ...]
    networks: Networks
    hosts: tuple[str, ...]
    withheld: frozenset[str] = frozenset()
    """The variables of the config's `env` that the login came from. They stay out of the box."""

    def network(self, access: Access) -> Network:
        return self.networks.allowing(access, self.hosts)


def tools_for(settings: Settings) -> tuple[Tool, ...]:
    install = find(settings.agent).install(settings)
    return (Tool(install.name, install.version, install.script),) if install else ()


def equip(
    settings: Settings, login: Login | None, seconds: float, sandbox: Sandbox, networks: Networks
) -> Equipment:
    """An API key stays with the gateway, and the agent gets a placeholder."""
    tools = tools_for(settings)
    for tool in tools:
        try:
            sandbox.install(tool)
        except BuildError as error:
            fix = error.remedy or "Check the agent's `version`, and that builds can reach npm."
            raise BuildError(error.cause, fix) from error
    credential = login.issue(seconds) if login else Credential()
    SECRETS.add(credential.secret)
    hosts = tuple(model_hosts(settings, credential))
    routes: tuple[Route, ...] = ()
    if credential.billing == "api":
        use = KeyUse(credential.aws, credential.renew)
        route = sandbox.hold_key(credential.endpoint, credential.secret, networks.way_out, use)
        SECRETS.add(route.placeholder)
        if route.placeholder != credential.secret:
            credential = Credential("api", route.placeholder, route.url, credential.details)
        routes = (route,)
    if "?" in credential.endpoint and not find(settings.agent).sends_query:
        raise ConfigError(
            f"The agent {settings.agent} cannot keep the query of its base URL by itself.",
            "Use an API key and `sandbox: docker`, where the gateway adds it.",
        )
    held = login.secrets if login else ()
    withheld = {name for name in CLOUD_SECRETS if settings.env.get(name, "").strip() in held}
    return Equipment(credential, tools, routes, networks, hosts, frozenset(withheld))


@dataclass(frozen=True)
class Invocation:
    settings: Settings
    equipment: Equipment
    home: str
    prices: Mapping[str, Price]
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    user: str | None = None
    leave_running: bool = False
    stop: threading.Event = field(default_factory=threading.Event)
    workspace: Files = field(default_factory=dict, repr=False)
    """The workspace's files at the start, as far as they are at hand. Empty for a judge."""


@dataclass(frozen=True)
class Outcome:
    prompt: str
    trace: Trace
    events: bytes
    stderr: bytes
    status: int
    timed_out: bool
    stopped: bool
    seconds: float
    """The agent's own time, without its waits for the provider."""
    unredacted: Trace | None = field(default=None, repr=False)
    """The trace to grade. Never write or show it."""


def longest_wait(seconds: float) -> float:
    """Return how much waiting for the provider may add to a timeout."""
    return min(2 * seconds, LONGEST_WAIT)


def invoke(
    box: Box, how: Invocation, prompt: str, seconds: float, max_tokens: int | None = None
) -> Outcome:
    """Run the agent on a prompt, and return what it did."""
    agent, tools = find(how.settings.agent), how.equipment.tools
    place = Place(box.workdir, how.home, box.tool_path(tools[0]) if tools else "")
    launch = agent.launch(how.settings, how.equipment.credential, place)
    reader = agent.reader(how.settings)
    installed = agent.installed(how.settings, how.workspace)
    called = called_by(prompt, installed)
    stdout, stderr = Capture(), Capture(limits.MB)
    decided = threading.Event()

    def over_tokens() -> bool:
        return max_tokens is not None and reader.tokens >= max_tokens

    def on_output(chunk: bytes) -> None:
        stdout.write(chunk)
        reader.feed(chunk)
        if is_decided(reader, how.settings, installed):
            decided.set()
        if reader.fatal or reader.capped or over_tokens() or decided.is_set():
            how.stop.set()

    def on_error(chunk: bytes) -> None:
        stderr.write(chunk)
        reader.feed_errors(chunk)

    env = {name: value for name, value in how.env.items() if name not in how.equipment.withheld}
    command = Command(
        launch.argv,
        seconds,
        env={"HOME": how.home, **env, **launch.env},
        stdin=called[1].encode(errors="replace") if called else launch.stdin(prompt),
        user=how.user,
        stdout=on_output,
        stderr=on_error,
        stop=how.stop,
        leave_running=how.leave_running,
        extra_seconds=lambda: min(reader.waiting.seconds, longest_wait(seconds)),
    )
    lay(box, launch.home_files, under=how.home, user=how.user)
    began = time.monotonic()
    ended = box.run(command)
    waited = reader.waiting.seconds
    took = max(0, time.monotonic() - began - waited)
    kept_waiting = ended.timed_out and (reader.waiting.under_way or waited > longest_wait(seconds))
    stopped = ended.timed_out or ended.stopped
    trace = reader.finish(
        Ending(ended.status, stopped, stderr.text(), _clear_home(box, how, launch))
    )
    trace.usage = priced_trace(trace, how.settings, how.prices)
    _name_skills(trace, installed, called[0] if called else None)
    trace.load_failures = _load_failures(box, how, command, trace, installed)
    if decided.is_set() or (how.settings.stop_at and trace.capped == "turns"):
        # It has shown what it was run for, so this is how it was meant to end.
        ended, trace.capped = Exit(0), None
    elif over_tokens():
        trace.capped = "tokens"
    if kept_waiting:
        trace.failure = trace.failure or reader.waiting.reason
    if ended.out_of_memory:
        trace.failure = Failure.of(
            "out-of-memory", "The agent was killed for using too much memory."
        )
    return Outcome(
        prompt,
        SECRETS.record(trace),
        stdout.data(),
        stderr.data(),
        ended.status,
        ended.timed_out,
        ended.stopped,
        took,
        unredacted=trace,
    )


def _clear_home(box: Box, how: Invocation, launch: Launch) -> Files:
    """Return the files that the reader wants, and remove them and ours from the home folder."""
    collected = {name: file for path in launch.collect for name, file in _collect(box, how, path)}
    # Login files must not be there for the check, nor this run's logs for the next iteration.
    logs = launch.collect if collected else ()
    lay(box, {}, under=how.home, remove=[*launch.home_files, *logs])
    return collected


def _name_skills(trace: Trace, installed: Sequence[Installed], called: Installed | None) -> None:
    """Give the trace's skills their installed names, and count the one that the prompt invoked."""
    used = list(trace.skills_used)
    if called and called.expands and trace.turns:
        used.append(called.name)
    trace.skills_used = installed_names(used, installed)
    if trace.skills_loaded is not None:
        trace.skills_loaded = installed_names(trace.skills_loaded, installed)


def _load_failures(
    box: Box, how: Invocation, command: Command, trace: Trace, installed: Sequence[Installed]
) -> list[LoadFailure]:
    """Return each part that did not reach the agent, with the most telling reason."""
    agent, equipment = find(how.settings.agent), how.equipment
    pointers = agent.workspace_pointers(how.workspace)
    found: list[LoadFailure] = []
    if equipment.networks.model_only:
        found += blocked(pointers, equipment.hosts)
    found += [*trace.load_failures, *not_loaded(trace, installed, pointers)]
    if not agent.reports_hooks:
        found += cannot_start(box, [each for each in pointers if each.kind == "hook"], command)
    return first_of_each(found)


def _collect(box: Box, how: Invocation, path: str) -> list[tuple[str, File]]:
    found, room = [], limits.ARTIFACT_BYTES
    for name, file in read_under(box, how.home, path):
        if file and (room := room - len(file.data)) >= 0:
            found.append((name, file))
    return found
