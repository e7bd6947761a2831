"""Holds Claude Code to a task's tools, and makes it stop by itself once it has chosen a skill."""

import re
import shlex

from fairtrial.agents.base import Bypassed, Settings
from fairtrial.agents.claude_pointers import SETTINGS

_READING = ("Read", "Glob", "Grep", "Skill", "Agent", "TaskStop", "ToolSearch")
"""What `claude plugin eval` offers whatever a case lists."""
_WRITING = ("Write", "Edit", "NotebookEdit")
_RULE = r'"(mcp__[\w*-]+|[A-Z]\w*(\((\\.|[^"\\])+\))?)"'
_MODES = '"(default|acceptEdits|plan|dontAsk|bypassPermissions)"'
_ASKS_AFTER_ALL = ("disableBypassPermissionsMode", "permissionMode", '"sandbox"')
BYPASSED = (
    Bypassed(SETTINGS, "permissions.allow", rf"\[({_RULE}(, )?)*\]", _ASKS_AFTER_ALL),
    Bypassed(SETTINGS, "permissions.defaultMode", _MODES, _ASKS_AFTER_ALL),
)
"""Not `deny`, which a trial still obeys."""


def permissions(settings: Settings) -> list[str]:
    """Return the options that say which tools it may use."""
    if settings.tools is None:
        return ["--dangerously-skip-permissions"]
    rules = [*_READING, *settings.tools]
    if not set(_WRITING).isdisjoint(settings.tools):
        rules += _WRITING
    names = dict.fromkeys(rule.partition("(")[0] for rule in rules if not rule.startswith("mcp__"))
    rules += [f"mcp__{server.name}" for server in settings.mcp_servers]
    options = ["--permission-mode", "dontAsk", "--strict-mcp-config", f"--tools={','.join(names)}"]
    options.append(f"--allowed-tools={','.join(dict.fromkeys(rules))}")
    if settings.denied_tools:
        options.append(f"--disallowed-tools={','.join(settings.denied_tools)}")
    return options


def stopping_hook(settings: Settings) -> dict[str, object]:
    """Return the settings of a hook that ends the run before the next call to the model."""
    if not settings.stop_at:
        return {}
    name = re.sub(r"[^\w:-]", ".", settings.stop_at)
    chosen = shlex.quote(f'"commandName":"{name}"')
    hook = {"type": "command", "command": f"""! grep -qE {chosen} || echo '{{"continue":false}}'"""}
    return {"hooks": {"PostToolUse": [{"matcher": "Skill", "hooks": [hook]}]}}
