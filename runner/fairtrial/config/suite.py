"""A config with every path, ref and default resolved: what the trials are run from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from fairtrial.agents.base import McpServer, Settings
from fairtrial.agents.prices import Price
from fairtrial.config.outline import Outline
from fairtrial.config.patterns import Pattern
from fairtrial.config.rule_schema import Expect, Place, RuleEntry, values_of
from fairtrial.config.session import Session
from fairtrial.errors import ConfigError
from fairtrial.files import Bundle, Files
from fairtrial.records.base import Arm
from fairtrial.records.judgement import Dimension, Guidance
from fairtrial.records.parts import LoadFailure
from fairtrial.records.run import Budget
from fairtrial.records.verdict import Gate

if TYPE_CHECKING:
    from fairtrial.config.arms import Arms

FROM_CONFIG = ""
"""Stands for the config among the files that point at others."""


@dataclass(frozen=True)
class Access:
    """A Harbor network mode. It can narrow the suite's network, and never widens it."""

    mode: Literal["public", "no-network", "allowlist"] = "public"
    hosts: tuple[str, ...] = ()


@dataclass(frozen=True)
class Healthcheck:
    command: str
    interval: float = 5
    timeout: float = 30
    start_period: float = 0
    start_interval: float = 5
    retries: int = 3


@dataclass(frozen=True)
class Environment:
    """An image or a Dockerfile, with what is put into it once."""

    image: str | None = None
    context: Bundle | None = None
    """Holds `dockerfile` when there is no `image`, and `compose` if that is set."""
    dockerfile: str = "Dockerfile"
    compose: str | None = None
    compose_env: Mapping[str, str] = field(default_factory=dict, repr=False)
    workspace: Bundle | None = None
    """Copied to the working directory."""
    workdir: str | None = None
    """None means the image's own."""
    setup: str | None = None
    build_seconds: float = 1800
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    memory: int | None = None
    cpus: float | None = None
    processes: int | None = None
    access: Access = Access()
    healthcheck: Healthcheck | None = None
    as_repository: bool = True
    """Whether an inline task's workspace becomes a git repository with one commit."""


@dataclass(frozen=True)
class Artifact:
    source: str
    """Absolute, or relative to the working directory."""
    destination: str | None = None
    exclude: tuple[str, ...] = ()
    service: str | None = None


@dataclass(frozen=True)
class Hook:
    """A Harbor `collect` command, run between the agent and the check."""

    command: str
    seconds: float = 60
    service: str | None = None
    user: str | None = None


@dataclass(frozen=True)
class Check:
    command: str
    files: Bundle | None = None
    """Laid over the workspace for an inline task, and put in /tests for a Harbor one."""
    seconds: float = 600
    user: str | None = None
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    access: Access | None = None
    separate: Environment | None = None
    """A container of its own, which gets only the artifacts."""
    hooks: tuple[Hook, ...] = ()


@dataclass(frozen=True)
class Solution:
    command: str
    files: Bundle | None = None
    """Put in /solution for a Harbor task; for an inline one, in the folder $FAIRTRIAL_SOLUTION."""
    env: Mapping[str, str] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class Step:
    """One prompt and its check. Only Harbor's multi-step tasks have more than one."""

    prompt: str
    name: str = ""
    seconds: float = 600
    user: str | None = None
    access: Access | None = None
    check: Check | None = None
    solution: Solution | None = None
    files: Bundle | None = None
    """Copied to the working directory first; a `setup.sh` among them is then run."""
    healthcheck: Healthcheck | None = None
    artifacts: tuple[Artifact, ...] = ()
    min_reward: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Rule:
    """A named yes/no question about a trial. Rules of one name add up over their tasks."""

    name: str
    fingerprint: str
    """Of all that decides its answer."""
    summary: str = ""
    """What it asks, in words for a report."""
    source: tuple[str, ...] = ()
    """The words of the instructions that it tests."""
    skills: tuple[str, ...] = ()
    """The skills that it names."""
    new: bool = False
    """The pull request adds it."""
    definition: RuleEntry | None = field(default=None, repr=False, compare=False)
    where: Callable[[Place], str] | None = field(default=None, repr=False, compare=False)
    """Gives the file and line of one of its keys."""
    weight: float = 0
    """Its part in the reward, if it is an eval's assertion or grader."""
    later_source: tuple[str, ...] = field(default=(), compare=False)
    """Its `source` in the head's config, which may follow a rewording."""

    @property
    def questions(self) -> list[str]:
        """What it asks the judge."""
        return values_of(self.definition, "ask")


@dataclass(frozen=True)
class Task:
    name: str
    format: Literal["inline", "harbor"]
    """Inline: `sh`, a one-commit repository, and the check's exit status. Harbor: `bash`, the
    image as it is, servers left running, and reward files."""
    environment: Environment
    steps: tuple[Step, ...]
    definition: str
    """A fingerprint of the task without its workspace, by which history knows it."""
    fingerprint: str
    """Of all of it."""
    folder: str | None = None
    """The workspace's path in this repository ("" for its root); None if from elsewhere."""
    paths: frozenset[str] = field(default=frozenset(), repr=False, compare=False)
    """Those of the workspace's files, where they are known without building the image."""
    protect: tuple[str, ...] = ()
    """Gitignore-style patterns for files whose edits are undone before the check."""
    expect: Expect | None = None
    guidance: Guidance = field(default_factory=Guidance)
    precheck: bytes | None = None
    """NASDE's precheck.sh."""
    mcp_servers: tuple[McpServer, ...] = ()
    skills: Mapping[str, Files] = field(default_factory=dict)
    skills_dir: str | None = None
    """A folder of further skills, inside the image."""
    step_rewards: Literal["mean", "final"] = "mean"
    new: bool = False
    quarantined: str | None = None
    unset: tuple[str, ...] = ()
    """Variables that its `${VAR}`s name and the environment lacks."""
    rules: tuple[Rule, ...] = ()
    """The suite's that apply to it, and its own."""
    skill: str | None = None
    """The skill that it is an eval or a trigger prompt of."""
    is_trigger: bool = False
    """Whether it only asks which skill is chosen."""
    session: Session = field(default_factory=Session)
    skill_names: tuple[str, ...] = ()
    """Each name that a variant may have for `skill`. Empty if that is a whole plugin."""
    skill_folder: str | None = None


@dataclass(frozen=True)
class Layout:
    """What `config.overlay` needs to know of a variant's files. Paths are from the root."""

    folder: str = ""
    """The config's."""
    patterns: tuple[Pattern, ...] = ()
    named: bool = False
    """Whether the patterns are the config's `files`, and not the agent's default."""
    without: tuple[Pattern, ...] = ()
    matched: tuple[str, ...] = ()
    targets: Mapping[str, str] = field(default_factory=dict)
    """Where each file that was reached through a link really lies."""
    imports: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    gone: tuple[str, ...] = ()
    """What the base's files pulled in, and the head has deleted."""
    settings: str = ""
    """A fingerprint of the variant without the files that go into workspaces."""
    lifts: bool = True
    """Whether default files above a task's own workspace are put at its top."""
    kept_out: tuple[str, ...] = ()
    """The default files that reach no workspace because they are not lifted."""
    also: tuple["Layout", ...] = ()
    """Further patterns with their matches: `extra_files`, and file names that settings give."""
    pointers: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For each file, and for `FROM_CONFIG`, the files that it runs, loads or names."""
    run: frozenset[str] = frozenset()
    """Those of them that are run or loaded."""
    packages: Mapping[str, str] = field(default_factory=dict)
    """The folders that `skills` and `plugins` lead to, each with the word `skill` or `plugin`."""
    published: tuple[str, ...] = ()
    """Their files, which a workspace that holds them gets as this arm has them."""
    withheld: frozenset[str] = frozenset()
    """Files and folders that a workspace lacks, apart from this variant's own files in them."""
    inert: frozenset[str] = frozenset()
    """Files under test whose change alone starts no run."""
    essence: str = ""
    """A fingerprint of the variant without those."""
    mentioned: Mapping[str, str] = field(default_factory=dict)
    """Files that are named and not under test, each with a file that names it."""
    absent: tuple[str, ...] = ()
    """Submodules that may hold files under test, and that are not on this machine."""

    @property
    def all_matched(self) -> tuple[str, ...]:
        return (*self.matched, *(path for each in self.also for path in each.matched))


@dataclass(frozen=True)
class Variant:
    name: str
    settings: Settings
    fingerprint: str
    files: Files = field(default_factory=dict)
    """The files under test, by path in the repository. `config.overlay` places them."""
    layout: Layout = Layout()
    placed: Files = field(default_factory=dict)
    """Files with a fixed place: by path in the workspace, or by absolute path."""
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    strategy: Literal["plain", "methodology", "loop", "methodology-loop"] = "plain"
    method: str = ""
    iterations: int = 1
    max_tokens: int | None = None
    max_seconds: float | None = None
    artifacts: tuple[str, ...] = ()
    """Gitignore-style patterns for workspace files that the judge is shown."""
    tasks: tuple[str, ...] | None = None
    """The only tasks that it runs on."""
    skills: tuple[str, ...] = ()
    """The names of all its skills, in the workspace and in the user folder."""
    described: Mapping[str, str] = field(default_factory=dict)
    """Its settings as a report may show them: no secrets, and hashes for long values."""
    unset: tuple[str, ...] = ()
    parts: Mapping[str, str] = field(default_factory=dict)
    """A digest of each hook, MCP server, plugin and skill with its files, by `part_key`."""
    load_failures: tuple[LoadFailure, ...] = ()
    """The parts that its files alone show cannot load."""
    watched: tuple[str, ...] = ()
    """The patterns and paths in which a change is compared, as a reader should see them."""
    overlays: dict[object, "Overlay"] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )
    """What `config.overlay` has worked out, as many tasks share one workspace."""
    outline: Outline = field(default_factory=Outline)
    control_for: str | None = None
    """The variant that it is the same as, apart from lacking each eval's own skill."""


@dataclass(frozen=True)
class Overlay:
    """What a variant changes in one task's workspace, before the starting snapshot."""

    files: Files
    """By path in the workspace, or by absolute path."""
    replaces: tuple[str, ...]
    """Gitignore-style patterns for the workspace's own files, which are removed first."""
    fingerprint: str
    """Of the variant as this task meets it, without the files that land only elsewhere."""
    removed: frozenset[str] = frozenset()
    """The paths that `replaces` matches."""
    guides: frozenset[str] = frozenset()
    """The paths that are the variant's only because its instructions name them."""


@dataclass(frozen=True)
class JudgeSetup:
    settings: Settings
    """Its `agent` is the backend: claude, codex, anthropic, openai or command."""
    fingerprint: str
    repeats: int = 1
    preset: str | None = None
    metrics: tuple[str, ...] = ()
    dimensions: tuple[Dimension, ...] = ()
    """From an inline rubric or a file. With none of these three, the preset is `agent-run`."""
    seconds: float = 600
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    image: str | None = None
    folder: Bundle | None = None
    """The config's folder on the base: where a `command` judge runs."""
    scripts: tuple[str, ...] = ()
    """The blob ids of the files that its `command` names."""
    unset: tuple[str, ...] = ()


@dataclass(frozen=True)
class Suite:
    name: str
    root: Path
    """The repository, or the config's folder when there is none."""
    config: str
    """The config's path under `root`."""
    tasks: Sequence[Task]
    variants: Mapping[Arm, Mapping[str, Variant]]
    """It has the key `base` only in a comparison."""
    sandbox: Literal["docker", "local"] = "docker"
    network: str = "open"
    trust_compose: bool = False
    judge: JudgeSetup | None = None
    attempts: int = 1
    retries: int = 2
    budget: Budget = field(default_factory=Budget)
    gate: Gate = field(default_factory=Gate)
    prices: Mapping[str, Price] = field(default_factory=dict)
    reference: str | None = None
    template: str | None = None
    """The text of the user's own comment template."""
    base_commit: str | None = None
    head_commit: str | None = None
    dirty: bool = False
    secrets: Sequence[str] = field(default=(), repr=False)
    """The values that `${VAR}` read from the environment."""
    ignored_edits: Sequence[str] = ()
    edited_tasks: Sequence[str] = ()
    """Tasks that the head adds or defines differently."""
    notices: Sequence[str] = ()
    broken: Mapping[str, ConfigError] = field(default_factory=dict)
    """Tasks that could not be loaded. `run` refuses to start; `check` and `list` go on."""
    blame: bool = True
    arms: "Arms | None" = field(default=None, repr=False, compare=False)
    """What the variants were built from, for building one again without some of its parts."""
    newly_broken: Sequence[str] = ()
    """Evals that the head breaks, or adds broken."""
