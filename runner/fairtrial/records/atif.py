"""Traces as trajectory.json, in Harbor's Agent Trajectory Interchange Format."""

import json
from pathlib import Path
from typing import Any

from fairtrial.guards.limits import FILE_BYTES
from fairtrial.records.folder import TRAJECTORY, read_text
from fairtrial.records.trace import ToolCall, ToolKind, Trace, Turn
from fairtrial.records.usage import Usage, known_sum

VERSION = "ATIF-v1.6"
OURS = "fairtrial"
"""The key in `extra` for what the format has no field for."""

Json = dict[str, Any]

_KINDS: dict[str, ToolKind] = {
    **dict.fromkeys(["bash", "bash_command", "shell", "exec_command"], "shell"),
    **dict.fromkeys(["run_command", "run_shell_command"], "shell"),
    **dict.fromkeys(["read", "read_file", "view_file"], "read"),
    **dict.fromkeys(["edit", "edit_file", "write", "write_file", "apply_patch"], "edit"),
    **dict.fromkeys(["grep", "glob", "grep_search"], "search"),
    **dict.fromkeys(["skill", "activate_skill"], "skill"),
}


def to_atif(trace: Trace, prompt: str, agent: str, version: str | None) -> Json:
    steps = [{"source": "user", "message": prompt}, *map(_step, trace.turns)]
    if not trace.turns and trace.answer:
        steps.append({"source": "agent", "message": trace.answer, "extra": {OURS: None}})
    totals = {f"total_{name}": value for name, value in _metrics(trace.usage).items()}
    known = {"total_cache_creation_input_tokens": trace.usage.cache_write}
    return {
        "schema_version": VERSION,
        "session_id": OURS,
        "agent": _present(name=agent, version=version or "unknown", model_name=trace.model),
        "steps": [{"step_id": number, **step} for number, step in enumerate(steps, 1)],
        "final_metrics": {**totals, "total_steps": len(steps), "extra": _present(**known)},
        "extra": {OURS: trace.model_dump(mode="json", exclude={"turns"}, exclude_defaults=True)},
    }


def from_atif(trajectory: Json) -> Trace:
    """Reads other tools' files too. Raises ValueError for one that is not ATIF."""
    try:
        steps = [step for step in trajectory["steps"] if step["source"] == "agent"]
        turns = [_turn(step) for step in steps if _part(step, "extra").get(OURS, {}) is not None]
        if OURS in _part(trajectory, "extra"):
            return Trace.model_validate({**trajectory["extra"][OURS], "turns": turns})
        totals = _part(trajectory, "final_metrics")
        usage = _usage({name.removeprefix("total_"): value for name, value in totals.items()})
        return Trace(
            turns=turns,
            answer=next((turn.text for turn in reversed(turns) if turn.text), ""),
            usage=usage or Usage.total(turn.usage for turn in turns if turn.usage),
            model=_part(trajectory, "agent").get("model_name"),
        )
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"not an ATIF trajectory ({error!r})") from error


def read_trace(trial_folder: Path) -> Trace | None:
    """None if the trial has no readable trajectory."""
    try:
        return from_atif(json.loads(read_text(trial_folder / TRAJECTORY, 2 * FILE_BYTES)))
    except (ValueError, RecursionError):
        return None


def _present(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def _part(parent: Json, name: str) -> Json:
    return parent.get(name) or {}


def _metrics(usage: Usage) -> Json:
    return _present(
        prompt_tokens=known_sum([usage.input, usage.cache_read, usage.cache_write]),
        completion_tokens=usage.output,
        cached_tokens=usage.cache_read,
        cost_usd=usage.cost_usd,
    )


def _usage(metrics: Json) -> Usage | None:
    prompt, cached = metrics.get("prompt_tokens"), metrics.get("cached_tokens")
    extra = {name.removeprefix("total_"): n for name, n in _part(metrics, "extra").items()}
    written = extra.get("cache_creation_input_tokens", extra.get("cache_write_input_tokens"))
    usage = Usage(
        input=None if prompt is None else max(0, prompt - (cached or 0) - (written or 0)),
        cache_read=cached,
        cache_write=written,
        output=metrics.get("completion_tokens"),
        reasoning=extra.get("reasoning_output_tokens"),
        cost_usd=metrics.get("cost_usd"),
    )
    return None if usage == Usage() else usage


def _step(turn: Turn) -> Json:
    calls = [
        {"tool_call_id": call.id, "function_name": call.name, "arguments": call.arguments}
        for call in turn.calls
    ]
    results = [{"source_call_id": call.id, "content": call.output} for call in turn.calls]
    details = {"subagent": True, "usage": True, "calls": {"__all__": _CALL_DETAILS}}
    return _present(
        source="agent",
        message=turn.text,
        model_name=turn.model,
        reasoning_content=turn.reasoning or None,
        tool_calls=calls or None,
        observation={"results": results} if results else None,
        metrics=turn.usage and _metrics(turn.usage),
        extra={OURS: turn.model_dump(mode="json", include=details, exclude_none=True)},  # type: ignore[arg-type]
    )


_CALL_DETAILS = {"kind", "command", "paths", "failed", "shows_setup"}


def _turn(step: Json) -> Turn:
    ours = _part(_part(step, "extra"), OURS)
    results = _part(step, "observation").get("results") or []
    outputs = {result.get("source_call_id"): _text(result.get("content")) for result in results}
    listed = step.get("tool_calls") or []
    details = ours.get("calls") or map(_guessed_details, listed)
    calls = [
        ToolCall(
            id=call["tool_call_id"],
            name=call["function_name"],
            arguments=_part(call, "arguments"),
            output=outputs.get(call["tool_call_id"], outputs.get(None, "")),
            **more,
        )
        for call, more in zip(listed, details, strict=True)
    ]
    return Turn(
        text=_text(step.get("message")),
        reasoning=step.get("reasoning_content") or "",
        calls=calls,
        model=step.get("model_name"),
        usage=ours.get("usage") or _usage(_part(step, "metrics")),
        subagent=ours.get("subagent", False),
    )


def _guessed_details(call: Json) -> Json:
    kind, arguments = _KINDS.get(call["function_name"].lower(), "other"), _part(call, "arguments")

    def named(*keys: str) -> list[str]:
        return [arguments[key] for key in keys if isinstance(arguments.get(key), str)]

    commands = named("command", "cmd", "keystrokes", "CommandLine") if kind == "shell" else []
    paths = named("file_path", "filePath", "path") if kind in ("read", "edit") else []
    return {"kind": kind, "command": next(iter(commands), None), "paths": paths}


def _text(content: str | list[Json] | None) -> str:
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if part.get("text"))
    return content or ""
