"""The agents, by name. A file in this folder adds its own by listing them in `PROVIDES`."""

import difflib
import importlib
import pkgutil
from collections.abc import Mapping

from fairtrial import agents
from fairtrial.agents.base import Agent, Secret
from fairtrial.agents.models import vendor_of
from fairtrial.errors import ConfigError


def _discover() -> dict[str, Agent]:
    """Return the agents of every file here: the CLIs first, in the order of their files."""
    found: list[Agent] = []
    for module in pkgutil.iter_modules(agents.__path__, f"{agents.__name__}."):
        found += getattr(importlib.import_module(module.name), "PROVIDES", ())
    return {agent.name: agent for agent in sorted(found, key=lambda agent: not agent.vendor)}


AGENTS: Mapping[str, Agent] = _discover()
CLIS: Mapping[str, Agent] = {name: agent for name, agent in AGENTS.items() if agent.vendor}
"""The agents that are a coding CLI, and no shell command."""
AGENT_OF_VENDOR: Mapping[str, str] = {
    agent.vendor: name for name, agent in reversed([*CLIS.items()]) if agent.vendor != name
}
ANY_VENDOR = "pi"
"""The agent for a model whose vendor has no CLI here."""

SECRET_VARIABLES: Mapping[str, Secret] = {
    secret.variable: secret for agent in AGENTS.values() for secret in agent.secrets
}
SUBSCRIPTIONS = tuple(name for name, secret in SECRET_VARIABLES.items() if secret.subscription)
"""The variables that hold a subscription's login, which no config may hand to a trial."""
ACTION_SECRETS = tuple(
    dict.fromkeys(
        secret.variable for agent in AGENTS.values() for secret in agent.secrets if secret.in_action
    )
)
"""The variables for which the Action has an input."""


def find(name: str) -> Agent:
    spelled = name.strip().lower()
    if spelled not in AGENTS:
        near = difflib.get_close_matches(spelled, AGENTS, n=1)
        hint = f"Did you mean {near[0]}? " if near else ""
        raise ConfigError(f"There is no agent {name!r}.", f"{hint}Use one of: {', '.join(AGENTS)}.")
    return AGENTS[spelled]


def agent_for_model(model: str) -> str:
    """Return the CLI of a model's own vendor, or pi for any other `provider/model`."""
    prefix = model.lower().rpartition("/")[0]
    vendor = vendor_of(model)
    if vendor and vendor in AGENT_OF_VENDOR and prefix in ("", vendor):
        return AGENT_OF_VENDOR[vendor]
    if prefix:
        return ANY_VENDOR
    raise ConfigError(
        f"No agent is known for the model {model!r}.",
        "Give a full name, such as claude-sonnet-4-6 or gpt-5.5, or PROVIDER/MODEL.",
    )
