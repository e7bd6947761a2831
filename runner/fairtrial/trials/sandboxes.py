"""Opens the sandbox that a suite names, if it can enforce what the suite asks for."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pkgutil import resolve_name
from typing import Protocol

from fairtrial.agents.registry import find
from fairtrial.config.suite import Suite, Task
from fairtrial.errors import ConfigError
from fairtrial.guards.limits import MB
from fairtrial.remedies import Notice
from fairtrial.sandbox.base import Abilities, ImageSpec, Sandbox

TASK_MEMORY = 1024 * MB
"""Allowed for a task's own tools, where it states no limit."""
MOST_JOBS = 4
"""More at once by default would run into a subscription's rate limits."""


_CLASSES = {"docker": "docker:DockerSandbox", "local": "local:LocalSandbox"}
"""Each is imported only when it is needed, since Docker's client is slow to load."""


class _SandboxClass(Protocol):
    abilities: Abilities

    def __call__(self, environ: Mapping[str, str]) -> Sandbox: ...


def _sandbox_class(name: str) -> _SandboxClass:
    found: _SandboxClass = resolve_name(f"fairtrial.sandbox.{_CLASSES[name]}")
    return found


def require_abilities(suite: Suite) -> None:
    """Raise ConfigError if the suite's sandbox cannot enforce one of the suite's settings."""
    for ability, what, instead in _demands(suite):
        if not getattr(_sandbox_class(suite.sandbox).abilities, ability):
            raise ConfigError(
                f"The {suite.sandbox} sandbox cannot {what}.",
                f"Use `sandbox: docker`, or {instead}.",
            )


def _demands(suite: Suite) -> Iterator[tuple[str, str, str]]:
    """Yield each ability that the suite needs, what for, and how to do without it."""
    if suite.network != "open":
        yield "restricts_network", f"enforce `network: {suite.network}`", "remove `network`"
    for task in suite.tasks:
        environment = task.environment
        if task.format != "inline":
            yield "runs_images", f"run {task.name}, which is a Harbor task", "leave that task out"
        if environment.memory or environment.cpus or environment.processes:
            yield "limits_resources", f"enforce the `limits` of {task.name}", "remove `limits`"


@contextmanager
def open_sandbox(suite: Suite, environ: Mapping[str, str]) -> Iterator[Sandbox]:
    """Open the suite's sandbox, and remove all that it started on the way out."""
    require_abilities(suite)
    with closing(_sandbox_class(suite.sandbox)(environ)) as sandbox:
        yield sandbox


def limit_notices(suite: Suite, sandbox: Sandbox) -> list[Notice]:
    """Return a notice of the limits that tasks set and this engine cannot enforce."""
    ignored = [
        f"`{limit}`"
        for limit in sandbox.unenforced_limits()
        if any(getattr(task.environment, limit) for task in suite.tasks)
    ]
    if not ignored:
        return []
    return [
        Notice(
            f"This engine cannot limit {' or '.join(ignored)}, so trials ran without that limit.",
            "For rootless Docker, have systemd delegate the cpu, memory and pids controllers.",
        )
    ]


def base_images(task: Task, sandbox: Sandbox, *, fetch: bool) -> dict[str, str]:
    """Return the id that each image named by a task has now."""
    return sandbox.base_images(image_spec(task), fetch=fetch)


def image_spec(task: Task) -> ImageSpec:
    """Return a task's image, without its workspace and setup."""
    environment = task.environment
    return ImageSpec(
        base=environment.image,
        context=environment.context,
        dockerfile=environment.dockerfile,
        build_seconds=environment.build_seconds,
    )


def default_jobs(suite: Suite, sandbox: Sandbox) -> int:
    """Return as many trials at once as the engine's memory holds."""
    _, memory = sandbox.capacity()
    agents = {variant.settings.agent for arm in suite.variants.values() for variant in arm.values()}
    usual = TASK_MEMORY + max((find(agent).memory for agent in agents), default=0)
    each = max((task.environment.memory or usual for task in suite.tasks), default=usual)
    return max(1, min(MOST_JOBS, memory // each))
