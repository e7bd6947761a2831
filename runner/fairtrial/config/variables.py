"""`${VAR}` in a config. What it reads is a secret, and some variables are never handed out."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from fairtrial.agents.clouds.variables import JOB, TOKEN_HOLDERS
from fairtrial.agents.registry import SUBSCRIPTIONS
from fairtrial.errors import ConfigError, CredentialError

_REFERENCE = re.compile(r"\$(\$?)\{([A-Za-z_][A-Za-z0-9_]*)(?::-([^}]*))?\}")
_GITHUB = (
    "GITHUB_TOKEN",
    "GH_TOKEN",
    "COPILOT_GITHUB_TOKEN",
    "ACTIONS_RUNTIME_TOKEN",
    "ACTIONS_ID_TOKEN_REQUEST_TOKEN",
)


def refuse_reserved(name: str, environ: Mapping[str, str]) -> None:
    """Refuses GitHub's tokens and subscription logins, also under another variable's name."""
    value = environ.get(name, "").strip()
    names = {name.upper()} | {
        other
        for other in (*_GITHUB, *SUBSCRIPTIONS)
        if value and value in (environ.get(other), environ.get(JOB + other))
    }
    if name in environ.get(TOKEN_HOLDERS, "").split():
        names.add("GITHUB_TOKEN")
    if names & set(SUBSCRIPTIONS):
        raise ConfigError(
            f"{name} holds a subscription login, which goes only to its own vendor's CLI.",
            "Remove it here: that agent finds it by itself. Anything else needs an API key.",
        )
    if names & set(_GITHUB) or name.upper().startswith(("ACTIONS_", "INPUT_", JOB)):
        raise ConfigError(
            f"{name} belongs to the GitHub job, and is never handed to a trial.",
            "If the trial needs a token, make a narrow one and store it under another name.",
        )


@dataclass
class Variables:
    """Expands the references of one task, variant or judge, and notes what they read."""

    environ: Mapping[str, str] = field(repr=False)
    secrets: list[str] = field(repr=False)
    unset: list[str] = field(default_factory=list)

    def text(self, template: str) -> str:
        if "${{" in template:
            raise ConfigError(
                "`${{ ... }}` works only in a workflow.",
                "Write `${NAME}` here, and hand NAME to the Action with `env` and `pass-env`.",
            )
        return _REFERENCE.sub(self._value, template)

    def each(self, templates: Mapping[str, str]) -> dict[str, str]:
        return {key: self.text(template) for key, template in templates.items()}

    def _value(self, reference: re.Match[str]) -> str:
        escaped, name, default = reference.groups()
        if escaped:
            return reference[0][1:]
        refuse_reserved(name, self.environ)
        if value := self.environ.get(name):
            self.secrets.append(value)
            return value
        if default is None:
            self.unset.append(name)
        return default or ""


def require_set(unset: tuple[str, ...], who: str) -> None:
    if unset:
        raise CredentialError(
            f"{who} needs {', '.join(dict.fromkeys(unset))}, which is not set or is empty.",
            "Export it. In the Action, set it with `env` and name it in `pass-env`.",
        )
