"""A trace in Claude Code's terms, for the patterns and tool names that evals are written in."""

import json
import re
from collections.abc import Iterable, Iterator

from fairtrial.agents.claude_reader import ClaudeReader
from fairtrial.agents.skill_reads import skills_of
from fairtrial.records.trace import ToolCall, Trace

_KINDS = ClaudeReader.tool_kinds


def event_lines(trace: Trace) -> str:
    """Return each message and each tool's result as a line of JSON."""
    return _lines(_events(trace))


def mcp_lines(trace: Trace) -> str:
    """Return each call of an MCP tool, with its input and its answer, as a line of JSON."""
    return _lines(
        {
            "tool": call.name,
            "input": call.arguments,
            "output": call.output,
            **({"isError": True, "verdict": "tool_error"} if call.failed else {"verdict": "ok"}),
        }
        for call in trace.calls
        if call.kind == "other" and (call.name.startswith("mcp_") or not call.name[:1].isupper())
    )


def input_as(name: str, call: ToolCall) -> str | None:
    """Return the input of another CLI's call, if Claude Code would have used the tool `name`."""
    if call.name in _KINDS:
        return None
    if name not in _KINDS:
        return _lines([call.arguments]) if _letters(name) == _letters(call.name) else None
    if name == "Skill":
        return _lines({"skill": skill} for skill in skills_of(call)) or None
    is_on_the_web = "web" in call.name.lower()
    if call.kind != _KINDS[name] or skills_of(call) or is_on_the_web != (name == "WebSearch"):
        return None
    usual = {"command": call.command, "file_path": next(iter(call.paths), None)}
    return _lines([{**call.arguments, **{key: value for key, value in usual.items() if value}}])


def _letters(name: str) -> str:
    """Each CLI joins a server's name and its tool's in a way of its own."""
    return re.sub(r"^mcp|[_.-]", "", name.lower())


def _events(trace: Trace) -> Iterator[object]:
    for turn in trace.turns:
        blocks: list[object] = [{"type": "text", "text": turn.text}] if turn.text else []
        blocks += [
            {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}
            for call in turn.calls
        ]
        for block in blocks:
            yield {"type": "assistant", "message": {"role": "assistant", "content": [block]}}
        for call in turn.calls:
            result = {"type": "tool_result", "tool_use_id": call.id, "content": call.output}
            block = {**result, "is_error": True} if call.failed else result
            yield {"type": "user", "message": {"role": "user", "content": [block]}}
    yield {"type": "result", "result": trace.answer}


def _lines(values: Iterable[object]) -> str:
    return "\n".join(json.dumps(each, ensure_ascii=False, separators=(",", ":")) for each in values)
