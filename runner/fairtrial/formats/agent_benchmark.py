"""The results.jsonl of the agent-benchmark skill: one line for each run of one task."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Annotated

from pydantic import Field

from fairtrial.errors import ConfigError
from fairtrial.files import fingerprint
from fairtrial.formats.imported import Imported
from fairtrial.formats.reading import Amount, Count, Moment, parse_result
from fairtrial.guards.limits import FILE_BYTES
from fairtrial.guards.paths import inside
from fairtrial.guards.text import one_line
from fairtrial.records import folder as names
from fairtrial.records.base import Record
from fairtrial.records.failure import Failure
from fairtrial.records.judgement import DimensionScore, Judgement
from fairtrial.records.trace import Activity
from fairtrial.records.trial import Trial

RESULTS = "results.jsonl"
_WEIGHTS = {"correctness": 0.40, "efficiency": 0.25, "tool_use": 0.20, "verification": 0.15}
_TIME = re.compile(r"\d{4}-\d\d-\d\dT")


class Counts(Record):
    turns: Count | None = None
    tool_calls: Count | None = None
    parallelized_calls: Count | None = None
    duration_ms: Amount | None = None


class Result(Record):
    model: str
    provider: str | None = None
    status: str = "completed"
    scores: dict[str, Annotated[float, Field(ge=0, le=1)] | None] | None = None
    metrics: Counts | None = None
    trace_path: str | None = None
    failure_modes: list[str] | None = None


class Line(Record):
    run_id: str = ""
    timestamp: Moment = None
    task: str = ""
    task_slug: str = ""
    git_sha: str | None = None
    tag: str | None = None
    results: list[Result]


def read(path: Path, problems: list[str]) -> Iterator[Imported]:
    """Yield the trials of a results.jsonl. A line that cannot be read is added to `problems`."""
    with path.open("rb") as lines:
        for number, data in enumerate(iter(partial(lines.readline, FILE_BYTES), b""), 1):
            if not data.strip():
                continue
            try:
                line = parse_result(Line, data, f"{path}, line {number},")
            except ConfigError as error:
                problems.append(error.cause)
                continue
            for result in line.results:
                yield _imported(line, result, path.parent)


def _imported(line: Line, result: Result, folder: Path) -> Imported:
    imported = Imported(
        _trial(line, result),
        run=line.run_id or fingerprint(line.model_dump(mode="json")),
        files={names.PROMPT: line.task},
        # The skill's default tag is the time, which names no version of anything.
        tag=None if _TIME.match(line.tag or "") else line.tag,
        commit=line.git_sha,
    )
    # The recorded path is one of the machine that ran it, so only the file's name is used.
    name = PurePosixPath(result.trace_path or f"trace-{result.model}.md").name
    if trace := inside(folder, f"{line.run_id}/{name}"):
        imported.take(names.ANSWER, trace)
    return imported


def _trial(line: Line, result: Result) -> Trial:
    counts = result.metrics or Counts()
    judgement = _judgement({k: v for k, v in (result.scores or {}).items() if v is not None})
    timed_out = result.status == "timeout"
    failed = result.status != "completed" and not (timed_out and judgement)
    trial = Trial(
        task=line.task_slug or one_line(line.task, 60) or "task",
        variant=result.model,
        timed_out=timed_out,
        agent="pi",
        provider=result.provider,
        model=result.model,
        started=line.timestamp,
        failure_modes=[mode.replace("_", "-") for mode in result.failure_modes or []],
        imported_from="agent-benchmark",
    )
    if counts.duration_ms is not None:
        trial.seconds = counts.duration_ms / 1000
    if counts.turns is not None:
        trial.activity = Activity(
            turns=counts.turns,
            tool_calls=counts.tool_calls or 0,
            parallel_calls=counts.parallelized_calls or 0,
        )
    if failed:
        detail = f"The run ended as {one_line(result.status, 60)}, and was not graded."
        trial.status = "error"
        trial.error = Failure.of("timeout" if timed_out else "crash", detail, "Read its trace.")
    elif judgement:
        trial.add_judgement(judgement)
    return trial


def _judgement(scores: dict[str, float]) -> Judgement | None:
    """Turn the skill's scores into a judgement, or return None if they give no overall score."""
    overall = scores.pop("overall", None)
    if overall is None and scores.keys() == _WEIGHTS.keys():
        overall = sum(scores[name] * weight for name, weight in _WEIGHTS.items())
    if overall is None:
        return None
    return Judgement(
        backend="agent-benchmark",
        rubric="agent-benchmark",
        fingerprint=fingerprint("agent-benchmark", sorted(scores)),
        score=overall,
        scores=[overall],
        dimensions=[
            DimensionScore(name=name, max=1, weight=_WEIGHTS.get(name, 0), scores=[score])
            for name, score in scores.items()
        ],
    )
