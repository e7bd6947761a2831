"""What every agent provides, and what it is given. Nothing here knows where it will run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Protocol

from fairtrial.agents.waiting import Waiting
from fairtrial.files import Files
from fairtrial.records.base import Billing
from fairtrial.records.failure import Failure
from fairtrial.records.parts import PartKind
from fairtrial.records.trace import Trace

if TYPE_CHECKING:
    from fairtrial.agents.installed import Installed


@dataclass(frozen=True)
class Bypassed:
    """A setting that a trial's flags make idle."""

    files: Sequence[str]
    key: str
    """With a dot between two levels."""
    valid: str
    """A regular expression for its value as JSON. Another value may void the whole file."""
    unless: Sequence[str] = ()
    """Words of other settings that give it an effect after all."""


@dataclass(frozen=True)
class McpServer:
    name: str
    transport: Literal["stdio", "sse", "http"] = "stdio"
    command: str | None = None
    args: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    url: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Settings:
    """How to run one agent, as a variant or as a judge."""

    agent: str
    model: str | None = None
    effort: str | None = None
    version: str | None = None
    """None means the pinned version."""
    system_prompt: str | None = None
    mcp_servers: tuple[McpServer, ...] = ()
    skills: Mapping[str, Files] = field(default_factory=dict)
    """Skill folders by name, to put in the CLI's user folder."""
    base_url: str | None = None
    auth: Literal["auto", "oauth", "api-key"] = "auto"
    api_key_env: str | None = None
    """The variable that holds the key for `base_url`, in place of the vendor's usual one."""
    command: str | None = None
    max_turns: int | None = None
    reply_schema: Mapping[str, Any] | None = None
    """Makes it a judge: read-only, deaf to the workspace's instructions, bound to this schema."""
    plugins: Mapping[str, Files] = field(default_factory=dict)
    """Whole plugin folders by the name in their manifest, for an agent that `loads_plugins`.

    They are put outside the workspace. Their skills are not repeated in `skills`, and go by
    `PLUGIN:FOLDER`, where FOLDER holds the SKILL.md.
    """
    allowed_hosts: tuple[str, ...] = ()
    """Further hosts to keep reachable under `network: model-only`, each as HOST or a whole URL."""
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The config's `env` for this agent, which may choose a cloud and hold its credential."""
    tools: tuple[str, ...] | None = None
    """For an agent that `limits_tools`: the only ones besides those that read, as Claude Code's
    permission rules, with no MCP servers but `mcp_servers`. None means all."""
    denied_tools: tuple[str, ...] = ()
    stop_at: str | None = None
    """A skill whose choice ends the run."""


@dataclass(frozen=True)
class Pointer:
    """One thing that a settings file makes the CLI load or run.

    Paths are from the repository's top, normalised, with the CLI's variables filled in. They may
    not exist, and one that leads out of the repository starts with `..`.
    """

    kind: PartKind
    name: str
    """What a `LoadFailure` calls it: a hook's event, which several pointers may share, or a
    server's, plugin's or skill's name. For `settings`, the setting's key or the file's path."""
    definition: str
    """Text that changes when its definition does, and not with the file's layout."""
    paths: tuple[str, ...] = ()
    """Files, folders or glob patterns that the CLI loads whole."""
    words: tuple[str, ...] = ()
    """The words of its command, as paths. One counts only if it is a file, never as a folder."""
    required: tuple[str, ...] = ()
    """Those of `paths` and `words` without which it surely cannot work."""
    file_names: tuple[str, ...] = ()
    """Names of further instruction files, which the CLI reads in any folder, as with `reads`."""
    url: str | None = None
    """The address of an MCP server that is not started by a command."""
    folder: str | None = None
    """A plugin's folder, if it lies in the repository. An enabled one's is also in `paths`."""
    enabled: bool = True
    """False for a plugin that a marketplace only offers. Nothing of it is loaded."""
    problem: str | None = None
    """Why the CLI cannot use it, as a sentence. A file that it cannot parse gives one pointer,
    of the kind `settings`, with the file's path as its name."""
    program: str | None = None
    """The program that it surely starts: a name to find on the PATH, or a path."""


ReadText = Callable[[str], str | None]
"""Returns the text of the file at a repository path, or None if there is none to be read."""


def no_files(path: str) -> None:
    """Stand in for a `ReadText` where only one file is at hand."""


@dataclass(frozen=True)
class Secret:
    """A variable that holds one of an agent's credentials."""

    variable: str
    subscription: bool = False
    """Whether it is a subscription's login, which goes only to its own vendor's CLI."""
    in_action: bool = True
    """Whether action.yml has an input for it."""
    source: str = ""
    """The command that makes a login, or the address where a key is made."""
    file: str | None = None
    """The file under the home folder in which that command saves it. None if it is printed."""

    @property
    def action_input(self) -> str:
        return self.variable.lower().replace("_", "-")


@dataclass(frozen=True)
class Install:
    """A `sh` script that has `node` and `npm`, and leaves the CLI in the empty folder $PREFIX.

    The folder is then mounted read-only, at another path, into images that have no Node.
    """

    name: str
    version: str
    script: str


@dataclass(frozen=True)
class Credential:
    """The one credential of one trial. It never holds a refresh token.

    For API billing the sandbox swaps `secret` and `endpoint` for a placeholder and its gateway.
    """

    billing: Billing = "none"
    secret: str = field(default="", repr=False)
    endpoint: str = ""
    """The base URL that the CLI sends the secret to."""
    details: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Whatever else this agent needs to log in, such as an account id."""
    aws: Mapping[str, str] = field(default_factory=dict, repr=False)
    """If `secret` is an AWS secret key, the `key_id`, `session` and `region` to sign with."""
    renew: Callable[[], str] | None = field(default=None, repr=False)
    """For a short-lived secret, returns the one to use now. Raises FairtrialError."""


class Login(Protocol):
    """A credential that the runner holds for a whole run."""

    @property
    def billing(self) -> Billing: ...

    @property
    def source(self) -> str:
        """The variable or file that it came from."""

    @property
    def secrets(self) -> Sequence[str]:
        """Every value to keep out of logs and records."""

    def issue(self, seconds: float) -> Credential:
        """A credential that lasts this long, where it can. Thread-safe. Raises CredentialError."""


@dataclass(frozen=True)
class Place:
    """Absolute paths, as the agent will see them."""

    workdir: str
    home: str
    """Empty, writable, and already set as HOME."""
    install: str
    """What the install script left in $PREFIX."""


@dataclass(frozen=True)
class Launch:
    """A process to start in the workspace, with the prompt on stdin."""

    argv: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    home_files: Files = field(default_factory=dict, repr=False)
    """By path relative to the home folder."""
    collect: Sequence[str] = ()
    """Files or folders under the home folder that the reader wants once the process has ended."""
    slash_commands: bool = False
    """Whether the CLI would take a leading `/` for a command of its own, and ask no model."""

    def stdin(self, prompt: str) -> bytes:
        """Return a prompt that invokes nothing, in a form that the CLI takes as text."""
        mistakable = self.slash_commands and prompt.lstrip().startswith("/")
        return (f"Task: {prompt}" if mistakable else prompt).encode(errors="replace")


@dataclass(frozen=True)
class Ending:
    """How the process ended."""

    status: int
    stopped: bool
    """Whether the runner stopped it: at a timeout, a cap or a fatal failure."""
    stderr: str
    """Its start and end."""
    collected: Files = field(default_factory=dict)
    """What `Launch.collect` named, by path relative to the home folder."""


class Reader(Protocol):
    """Turns one process's stdout into a trace, in bounded memory, whatever the bytes are.

    It is fed unredacted output, so it must redact any text before it cuts it.
    """

    def feed(self, chunk: bytes) -> None: ...

    def feed_errors(self, chunk: bytes) -> None:
        """Take a piece of stderr, as it comes."""

    @property
    def waiting(self) -> Waiting:
        """The time that the CLI has spent waiting to ask its provider again."""

    @property
    def fatal(self) -> Failure | None:
        """Set as soon as the events show a rejected credential or a spent quota."""

    @property
    def capped(self) -> str | None:
        """`turns` once the agent is past `max_turns` and has to be stopped."""

    @property
    def tokens(self) -> int:
        """Used so far, as far as the stream tells."""

    def finish(self, ending: Ending) -> Trace:
        """The trace, with its failure if it has one. Being stopped is no failure."""


class Agent(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def vendor(self) -> str:
        """Whose models it is made for, or its own name if for anyone's. Empty if it is no CLI."""

    @property
    def secrets(self) -> Sequence[Secret]:
        """Every variable that can hold its credential. The first is the one to advise for CI."""

    @property
    def default_model(self) -> str | None:
        """The model for `init` to write, which has a known price."""

    @property
    def instruction_file(self) -> str | None:
        """The file by which `init` knows that a repository is set up for this very agent."""

    @property
    def loads_plugins(self) -> bool:
        """Whether it loads `Settings.plugins`. Any other agent ignores them."""

    @property
    def limits_tools(self) -> bool:
        """Whether it keeps to `Settings.tools`. Any other agent has all its own."""

    @property
    def reads(self) -> Sequence[str]:
        """Gitignore-style patterns for what it loads from a workspace: the default `files`.

        One that starts with `/` is read only at the workspace's top, and any other at any depth.
        Fingerprints hash their text, so it never changes.
        """

    @property
    def skill_folders(self) -> Sequence[str]:
        """The workspace folders that it loads skills from."""

    @property
    def skill_fields(self) -> Sequence[str]:
        """What a skill's front matter must hold for it to be offered to the model."""

    @property
    def memory(self) -> int:
        """The bytes to allow for the agent's own processes, when choosing how many run at once."""

    def pointers(self, path: str, text: str, read: ReadText = no_files) -> Sequence[Pointer]:
        """Return what the file at a repository path makes the CLI load or run. It never raises.

        The path tells what kind of file it is, and where its workspace or plugin starts; any other
        file gives nothing. With `read`, it also looks up an enabled plugin's folder in its
        marketplace, and follows a plugin's manifest to the files of its hooks and servers. The
        files under a pointer's `paths` may have pointers of their own: ask again for each.
        """

    @property
    def reports_hooks(self) -> bool:
        """Whether its reader learns of a hook that cannot run. If not, the box is searched."""

    def workspace_pointers(self, workspace: Files) -> Sequence[Pointer]:
        """Return the pointers of the settings files at a workspace's top."""

    def installed(self, settings: Settings, workspace: Files) -> Sequence["Installed"]:
        """Return the skills and commands that it will find, in a workspace and in its home."""

    @property
    def bypassed(self) -> Sequence[Bypassed]: ...

    @property
    def sends_query(self) -> bool:
        """Whether it can itself keep the `?query` of a base URL, where no gateway does."""

    def remarks(self, workspace: Files) -> Sequence[str]:
        """Return a sentence for each of the project's settings that a trial overrules."""

    def prepare(self, settings: Settings) -> Settings:
        """Fill in the version and spell the model as the CLI does. Raises ConfigError."""

    def provider(self, settings: Settings) -> str | None: ...

    def install(self, settings: Settings) -> Install | None: ...

    def login(self, settings: Settings, environ: Mapping[str, str]) -> Login:
        """Find the credential, with no network. Raises CredentialError with the remedy."""

    def launch(self, settings: Settings, credential: Credential, place: Place) -> Launch: ...

    def reader(self, settings: Settings) -> Reader: ...
