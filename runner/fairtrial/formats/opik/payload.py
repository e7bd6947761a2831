"""A trial as the trace, spans and feedback scores of Opik's REST API."""

import hashlib
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from fairtrial.guards.redaction import SECRETS
from fairtrial.guards.text import both_ends
from fairtrial.records import folder as names
from fairtrial.records.atif import read_trace
from fairtrial.records.folder import read_text
from fairtrial.records.run import Run
from fairtrial.records.trace import Turn
from fairtrial.records.trial import Trial
from fairtrial.records.usage import Usage, known_sum

Json = dict[str, Any]

_LONGEST_TEXT = 20_000


@dataclass(frozen=True)
class Payload:
    trace: Json
    spans: list[Json]
    scores: list[Json]


def payload(out: Path, run: Run, trial: Trial, project: str, stamp: datetime) -> Payload:
    """Convert a trial to what Opik is sent.

    The same `stamp` gives the same ids, so that sending again replaces what was sent.
    """
    folder, start = out / trial.dir, trial.started or run.started
    seconds = trial.seconds if trial.total_seconds is None else trial.total_seconds
    trace_id = _id(stamp, run.id, trial.dir)
    common = {"project_name": project, "source": "sdk"}
    times = {"start_time": _time(start), "end_time": _time(start + timedelta(seconds=seconds or 0))}
    details = {"arm", "attempt", "agent", "model", "effort", "status", "timed_out", "usage"}
    trace = {
        "id": trace_id,
        "name": f"{trial.variant}/{folder.name}",
        "input": {"task_name": trial.task, "prompt": _cut(read_text(folder / names.PROMPT))},
        "output": {"answer": _cut(read_text(folder / names.ANSWER))},
        "metadata": {"run": run.id, **trial.model_dump(mode="json", include=details)},
        "tags": ["fairtrial", trial.variant, *filter(None, [run.tag])],
    }
    if trial.error:
        trace["error_info"] = {
            "exception_type": trial.error.cause,
            "message": trial.error.detail,
            "traceback": "",
        }
    spans = [
        {"id": _id(stamp, trace_id, span["name"]), "trace_id": trace_id, **common, **times, **span}
        for span in _spans(folder, trial)
    ]
    scores = [
        {"id": trace_id, **common, "name": name, "value": round(value, 4)}
        for name, value in (_scores(trial) | {"duration_sec": seconds}).items()
        if value is not None
    ]
    return Payload(trace | common | times, spans, scores)


def _scores(trial: Trial) -> dict[str, float | None]:
    scores = {"reward": trial.reward, "arch_total": trial.score}
    if (judgement := trial.judgement) and (spread := judgement.spread):
        scores |= {"arch_total_std": spread.std, "eval_n": float(len(judgement.scores))}
        for each in judgement.dimensions:
            if spread := each.spread:
                scores[f"arch_{each.name}"] = each.normalised
                if spread.std is not None:
                    scores[f"arch_{each.name}_std"] = spread.std / each.max
    return scores


def _spans(folder: Path, trial: Trial) -> list[Json]:
    """Return a span for the whole trial, and one for each of its steps.

    Opik adds up the spans' tokens and costs, so the first alone carries the trial's.
    """
    trace = read_trace(folder)
    # Numbered as in trajectory.json, where step 1 is the prompt.
    steps = [_step(number, turn) for number, turn in enumerate(trace.turns if trace else [], 2)]
    total = {
        "name": "agent",
        "type": "llm",
        "model": trial.model,
        "provider": trial.provider,
        "usage": _tokens(trial.usage),
        "total_estimated_cost": trial.usage.cost_usd,
    }
    return [{key: value for key, value in total.items() if value is not None}, *steps]


def _step(number: int, turn: Turn) -> Json:
    calls = [
        {"name": call.name, "arguments": _cut(str(call.arguments)), "output": _cut(call.output)}
        for call in turn.calls
    ]
    return {
        "name": f"step_{number}",
        "type": "tool" if calls else "general",
        "output": {"message": _cut(turn.text), "tool_calls": calls},
    }


def _tokens(usage: Usage) -> dict[str, int] | None:
    if usage.tokens is None:
        return None
    return {
        "prompt_tokens": known_sum([usage.input, usage.cache_read, usage.cache_write]) or 0,
        "completion_tokens": usage.output or 0,
        "total_tokens": usage.tokens,
    }


def _id(stamp: datetime, *parts: str) -> str:
    """Make a version 7 UUID, the only kind that Opik takes."""
    digest = hashlib.sha256("\0".join(parts).encode(errors="replace")).digest()
    raw = bytearray(int(stamp.timestamp() * 1000).to_bytes(6) + digest[:10])
    raw[6] = 0x70 | (raw[6] & 0x0F)  # The version.
    raw[8] = 0x80 | (raw[8] & 0x3F)  # The variant.
    return str(uuid.UUID(bytes=bytes(raw)))


def _time(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%S.%f}Z"


def _cut(text: str) -> str:
    return both_ends(SECRETS.text(text), _LONGEST_TEXT)
