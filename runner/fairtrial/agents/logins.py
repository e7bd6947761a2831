"""Finds the one credential that an agent will use."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlsplit

from fairtrial.agents.base import Credential, Login, Settings
from fairtrial.agents.events import Fields
from fairtrial.errors import ConfigError, CredentialError
from fairtrial.records.base import Billing

CLAUDE_TOKEN_PREFIX = "sk-ant-oat"


@dataclass(frozen=True)
class FixedLogin:
    """A credential that the runner never renews."""

    credential: Credential = field(default_factory=Credential)
    source: str = ""
    other_secrets: Sequence[str] = field(default=(), repr=False)
    expires: float | None = None
    remedy: str = ""

    def __post_init__(self) -> None:
        self.issue(0)

    @property
    def billing(self) -> Billing:
        return self.credential.billing

    @property
    def secrets(self) -> Sequence[str]:
        return list(filter(None, [self.credential.secret, *self.other_secrets]))

    def issue(self, seconds: float) -> Credential:
        if self.expires and self.expires <= time.time():
            when = datetime.fromtimestamp(self.expires, UTC)
            cause = f"The login in {self.source} expired on {when:%Y-%m-%d at %H:%M} UTC."
            raise CredentialError(cause, self.remedy)
        return self.credential


@dataclass(frozen=True)
class Saved:
    """A CLI's login file, or a variable that holds its text."""

    source: str
    fields: Fields = field(repr=False)


def variable(environ: Mapping[str, str], name: str) -> str:
    return environ.get(name, "").strip()


def saved_login(environ: Mapping[str, str], name: str | None, file: Path | None) -> Saved | None:
    source, text = name or "", variable(environ, name or "")
    if not text and file:
        try:
            source, text = str(file), file.read_text(errors="replace").strip()
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            cause = f"Cannot read {file}: {error.strerror}."
            raise CredentialError(cause, "Check its permissions.") from error
    fields = Fields.parse(text.removeprefix("\ufeff"))
    if text not in ("", "{}") and not fields:
        whole = f"the whole of {file.name if file else 'the login file'}"
        raise CredentialError(f"{source} is not a JSON object.", f"It must hold {whole}.")
    return Saved(source, fields) if fields else None


def user_file(environ: Mapping[str, str], moved_by: str, folder: str, name: str) -> Path | None:
    """A file of a CLI's user folder. `moved_by` is the variable that can put it elsewhere."""
    if moved := variable(environ, moved_by):
        return Path(moved, name)
    home = variable(environ, "HOME") or variable(environ, "USERPROFILE")
    return Path(home, folder, name) if home else None


def endpoint(settings: Settings, environ: Mapping[str, str], default: str, name: str = "") -> str:
    """The variant's `base_url`, else the variable `name`, else the default."""
    url = settings.base_url or variable(environ, name) or default
    if url and not _is_address(url):
        # It is not shown, as it may hold a password.
        source = f"The `base_url` of the agent {settings.agent}" if settings.base_url else name
        raise ConfigError(f"{source} is not a URL.", "Write it as https://HOST[:PORT][/PATH].")
    return below(url, "")


def below(url: str, path: str) -> str:
    """Return the address of a path under a base URL, with that URL's query."""
    start, mark, query = url.partition("?")
    return f"{start.rstrip('/')}{path}{mark}{query}"


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        whole = bool(parts.hostname) and parts.port != 0 and url.split() == [url]
    except ValueError:
        return False
    return whole and parts.scheme in ("http", "https")


def key_variable(settings: Settings, environ: Mapping[str, str], *usual: str) -> str | None:
    """The first variable that holds an API key."""
    names = [settings.api_key_env] if settings.api_key_env else usual
    return next((name for name in names if variable(environ, name)), None)


def key_login(source: str, key: str, url: str, **details: str) -> FixedLogin:
    if key.startswith(CLAUDE_TOKEN_PREFIX):
        raise CredentialError(
            f"{source} holds a Claude subscription token or a federated one, which is no API key.",
            "Put a subscription's in CLAUDE_CODE_OAUTH_TOKEN, and one from OIDC federation in "
            "ANTHROPIC_AUTH_TOKEN. Of the agents, only `claude` can use them.",
        )
    return FixedLogin(Credential("api", one_token(source, key), url, details=details), source)


def one_token(source: str, token: str) -> str:
    if not token or not (token.isascii() and token.isprintable()) or " " in token:
        raise CredentialError(
            f"{source} holds no usable token: it is missing, or has a space or a line break in it.",
            "Copy it again, in one piece.",
        )
    return token


@dataclass(frozen=True)
class LoginMethod:
    """One way to log in, and what to tell a user who lacks it."""

    find: Callable[[], Login | None]
    remedy: str


def choose(settings: Settings, key: LoginMethod, subscription: LoginMethod | None = None) -> Login:
    """Return the first login that the settings allow and the environment holds."""
    if settings.api_key_env:
        methods = [LoginMethod(key.find, f"set {settings.api_key_env}")]
    elif settings.auth == "api-key" or not subscription:
        methods = [key]
    elif settings.auth == "oauth":
        methods = [subscription]
    else:
        methods = [key, subscription]
    for method in methods:
        if login := method.find():
            return login
    remedy = ", or ".join(method.remedy for method in methods)
    forced = "" if settings.auth == "auto" else f" for `auth: {settings.auth}`"
    raise CredentialError(
        f"The agent {settings.agent} has no credential{forced}; an empty one counts as absent.",
        f"{remedy[0].upper()}{remedy[1:]}.",
    )
