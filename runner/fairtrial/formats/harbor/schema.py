"""Harbor's task.toml, key by key, in old and new spellings."""

import ipaddress
import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from fairtrial.config.schema import Expect
from fairtrial.config.values import size
from fairtrial.formats.harbor.tables import Table
from fairtrial.formats.nasde.schema import TaskExtras
from fairtrial.guards.limits import MB
from fairtrial.guards.paths import is_contained

_HOST = re.compile(r"(\*\.)?[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*")


def _old_size(text: object) -> int | None:
    """Convert a size to megabytes. Harbor drops one that is no string, since it has no unit."""
    if not isinstance(text, str):
        return None
    if not re.search("[a-z]", text, re.IGNORECASE):
        raise ValueError('should have a unit, as in "2G" or "512M"')
    return size(text) // MB


def _host(entry: str) -> str:
    host = entry.strip().lower().rstrip(".")
    try:
        if not _HOST.fullmatch(host):
            ipaddress.ip_network(host)
    except ValueError:
        raise ValueError(
            f"{entry!r} is not a host name, `*.suffix`, address or CIDR range without a port"
        ) from None
    return host


def _segment(name: str) -> str:
    if name.strip() in ("", ".", "..") or re.search(r"[/\\\x00-\x1f]", name):
        raise ValueError(f"{name!r} cannot be the name of a folder")
    return name


def _lower(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


OldSize = Annotated[int | None, BeforeValidator(_old_size)]


class NetworkTable(Table):
    network_mode: Literal["public", "no-network", "allowlist"] | None = None
    allowed_hosts: list[Annotated[str, AfterValidator(_host)]] = Field(default_factory=list)

    @model_validator(mode="after")
    def _hosts_need_an_allowlist(self) -> Self:
        if self.allowed_hosts and self.network_mode != "allowlist":
            raise ValueError('`allowed_hosts` needs `network_mode = "allowlist"`')
        return self


class HealthcheckTable(Table):
    command: str
    interval_sec: NonNegativeFloat = 5
    timeout_sec: PositiveFloat = 30
    start_period_sec: NonNegativeFloat = 0
    start_interval_sec: NonNegativeFloat = 5
    retries: NonNegativeInt = 3


class McpTable(Table):
    name: str
    transport: Literal["stdio", "sse", "streamable-http", "http"] = "sse"
    url: str | None = None
    command: str | None = None
    args: list[str] = Field(default_factory=list)
    headers: dict[str, str] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _can_be_reached(self) -> Self:
        needed = "command" if self.transport == "stdio" else "url"
        if not getattr(self, needed):
            raise ValueError(f"the transport {self.transport} needs `{needed}`")
        return self


class EnvironmentTable(NetworkTable):
    build_timeout_sec: PositiveFloat = 600
    docker_image: str | None = None
    os: Annotated[Literal["linux", "windows"], BeforeValidator(_lower)] = "linux"
    cpus: PositiveFloat | None = None
    memory_mb: PositiveInt | None = None
    memory: OldSize = None
    storage_mb: NonNegativeInt | None = None
    storage: OldSize = None
    gpus: NonNegativeInt | None = None
    gpu_types: list[str] | None = None
    tpu: dict[str, Any] | None = None
    workdir: str | None = None
    env: dict[str, str] = Field(default_factory=dict)
    skills_dir: str | None = None
    allow_internet: bool | None = None
    healthcheck: HealthcheckTable | None = None
    mcp_servers: list[McpTable] = Field(default_factory=list)

    @model_validator(mode="after")
    def _sizes_agree(self) -> Self:
        for key in ("memory", "storage"):
            old, new = getattr(self, key), getattr(self, f"{key}_mb")
            if None not in (old, new) and old != new:
                raise ValueError(f"`{key}` is {old} MB, but `{key}_mb` is {new}")
        return self


class AgentTable(NetworkTable):
    timeout_sec: PositiveFloat | None = None
    user: str | None = None


class CollectTable(Table):
    command: str
    service: str = "main"
    timeout_sec: PositiveFloat = 60
    user: str | None = None


class VerifierTable(NetworkTable):
    timeout_sec: PositiveFloat = 600
    env: dict[str, str] = Field(default_factory=dict)
    user: str | None = None
    environment_mode: Literal["shared", "separate"] | None = None
    environment: EnvironmentTable | None = None
    collect: list[CollectTable] = Field(default_factory=list)

    @property
    def mode(self) -> str | None:
        if self.environment_mode is None and self.environment:
            return "separate"
        return self.environment_mode

    @model_validator(mode="after")
    def _shared_has_no_environment(self) -> Self:
        if self.environment_mode == "shared" and self.environment:
            raise ValueError('`environment` needs `environment_mode = "separate"`')
        return self


class ArtifactTable(Table):
    source: str = Field(min_length=1)
    destination: str | None = None
    exclude: list[str] = Field(default_factory=list)
    service: str = "main"

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: object) -> object:
        return {"source": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _stays_in_place(self) -> Self:
        if not is_contained(self.source.lstrip("/")):
            raise ValueError("`source` must not contain `..`")
        if not is_contained(self.destination or ""):
            raise ValueError("`destination` must be a relative path without `..`")
        if self.service != "main" and not self.source.startswith("/"):
            raise ValueError("a side service's `source` must be an absolute path")
        return self


class StepTable(Table):
    name: Annotated[str, AfterValidator(_segment)]
    agent: AgentTable = Field(default_factory=AgentTable)
    verifier: VerifierTable = Field(default_factory=VerifierTable)
    min_reward: Annotated[
        dict[str, float],
        BeforeValidator(lambda least: least if isinstance(least, dict) else {"reward": least}),
    ] = Field(default_factory=dict)
    healthcheck: HealthcheckTable | None = None
    artifacts: list[ArtifactTable] = Field(default_factory=list)


class PackageTable(Table):
    name: str = Field(pattern=r"^([^/\s]+/)?[^/\s]+$")
    version: str | None = None
    description: str = ""
    authors: list[Any] = Field(default_factory=list)
    keywords: list[str] = Field(default_factory=list)


class SolutionTable(Table):
    env: dict[str, str] = Field(default_factory=dict)


class FairtrialTable(Table):
    """What only fairtrial reads. Harbor ignores the table."""

    protect: list[str] | None = None
    expect: Expect | None = None
    ideal_turns: PositiveInt | None = None


class TaskFile(Table):
    schema_version: str | None = None
    version: str | None = None
    source: str | None = None
    task: PackageTable | None = None
    metadata: dict[str, Any] = Field(default_factory=dict)
    agent: AgentTable = Field(default_factory=AgentTable)
    verifier: VerifierTable = Field(default_factory=VerifierTable)
    solution: SolutionTable = Field(default_factory=SolutionTable)
    environment: EnvironmentTable = Field(default_factory=EnvironmentTable)
    artifacts: list[ArtifactTable] = Field(default_factory=list)
    steps: list[StepTable] = Field(default_factory=list)
    multi_step_reward_strategy: Literal["mean", "final"] = "mean"
    nasde: TaskExtras = Field(default_factory=TaskExtras)
    fairtrial: FairtrialTable = Field(default_factory=FairtrialTable)

    @model_validator(mode="after")
    def _steps_differ(self) -> Self:
        if len({step.name.casefold() for step in self.steps}) < len(self.steps):
            raise ValueError("two `steps` have the same name")
        return self
