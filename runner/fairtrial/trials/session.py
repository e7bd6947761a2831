"""Holds an agent to what its task asks of the run: caps, tools, mocks, and where to stop."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TypeVar

from fairtrial.agents.base import McpServer, Reader, Settings
from fairtrial.agents.installed import Installed, installed_names
from fairtrial.agents.reader import StreamReader
from fairtrial.agents.vendor import json_file
from fairtrial.config.session import MockTool
from fairtrial.config.suite import Task, Variant
from fairtrial.files import File
from fairtrial.formats.evals import mock_server
from fairtrial.records.trace import Turn
from fairtrial.sandbox.base import Box
from fairtrial.trials.workspaces import lay

Number = TypeVar("Number", int, float)


def variant_on(task: Task, variant: Variant) -> Variant:
    """Return a variant with a task's caps, tools, servers, skills and system prompt."""
    session, settings = task.session, variant.settings
    known_as = [name for name in session.stop_at if name in variant.skills] or session.stop_at
    prompts = filter(None, (settings.system_prompt, session.system_prompt))
    settings = replace(
        settings,
        mcp_servers=(*task.mcp_servers, *settings.mcp_servers),
        skills={**task.skills, **settings.skills},
        system_prompt="\n\n".join(prompts) or None,
        max_turns=_lower(settings.max_turns, session.max_turns),
        tools=session.tools,
        denied_tools=session.denied_tools,
        stop_at=next(iter(known_as), None),
    )
    return replace(
        variant,
        settings=settings,
        env={**variant.env, **session.env},
        iterations=1 if task.is_trigger else variant.iterations,
        max_tokens=_lower(variant.max_tokens, session.max_tokens),
        max_seconds=_lower(variant.max_seconds, session.max_seconds),
    )


def _lower(*caps: Number | None) -> Number | None:
    return min((cap for cap in caps if cap is not None), default=None)


def with_mocks(
    settings: Settings, mocks: Mapping[str, Mapping[str, MockTool]], box: Box, user: str | None
) -> Settings:
    """Put mock servers in a box, and return settings that start them."""
    if not mocks:
        return settings
    folder = f"{box.scratch}/mocks"
    files = {
        f"{server}.json": json_file({name: asdict(tool) for name, tool in tools.items()})
        for server, tools in mocks.items()
    }
    files["server.py"] = File(Path(mock_server.__file__).read_bytes())
    lay(box, files, under=folder, user=user)
    servers = [
        McpServer(name, command="python3", args=(f"{folder}/server.py", f"{folder}/{name}.json"))
        for name in mocks
    ]
    others = [server for server in settings.mcp_servers if server.name not in mocks]
    return replace(settings, mcp_servers=(*others, *servers))


def _broke_a_mock(turns: Sequence[Turn]) -> bool:
    """Return whether a call's input was not what its mock expects."""
    calls = (call for turn in turns for call in turn.calls if call.kind == "other")
    return any(mock_server.VIOLATED in call.output[:200] for call in calls)


def is_decided(reader: Reader, settings: Settings, installed: Sequence[Installed]) -> bool:
    """Return whether a run that is under way has chosen its skill, or broken a mock's `expect`."""
    if not isinstance(reader, StreamReader):
        return False
    turns = reader.transcript.turns
    if settings.tools is not None and _broke_a_mock(turns[-2:]):
        return True
    if all(each.name != settings.stop_at for each in installed):
        return False
    # Until it is answered, a call of the skill tool may yet be refused.
    pending = any(call.kind == "skill" and not call.output for t in turns[-1:] for call in t.calls)
    used = installed_names(reader.transcript.skills_used(), installed)
    return not pending and settings.stop_at in used
