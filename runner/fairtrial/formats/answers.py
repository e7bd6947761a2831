"""A folder of answers and artifacts from any orchestrator: TASK/VARIANT/ATTEMPT/answer.md."""

from pathlib import Path

from pydantic import ConfigDict, Field

from fairtrial.formats.imported import Imported
from fairtrial.formats.reading import (
    Amount,
    Count,
    Moment,
    files_under,
    is_plain_file,
    read_result,
    subfolders,
)
from fairtrial.guards.text import one_line
from fairtrial.records import folder as names
from fairtrial.records.base import Record
from fairtrial.records.failure import Failure
from fairtrial.records.trial import Trial
from fairtrial.records.usage import Usage

_ANSWERS = (names.ANSWER, "answer.txt")
_PROMPTS = (names.PROMPT, "prompt.txt", "instruction.md")
_AS_THEY_ARE = (names.PATCH, names.CHECK)


class Open(Record):
    """A record that keeps unknown keys for a warning, since a misspelt one would lose a figure."""

    model_config = ConfigDict(extra="allow")


class StatedUsage(Open):
    input: Count | None = None
    cache_read: Count | None = None
    cache_write: Count | None = None
    output: Count | None = None
    reasoning: Count | None = None
    cost_usd: Amount | None = None


class Stated(Open):
    """An optional result.json beside the answer."""

    task: str | None = None
    variant: str | None = None
    agent: str = ""
    model: str | None = None
    effort: str | None = None
    reward: float | None = Field(default=None, ge=0, le=1)
    error: str | None = None
    started: Moment = None
    seconds: Amount | None = None
    usage: StatedUsage | None = None


def holds_answer(folder: Path) -> bool:
    """Tell whether a folder holds one trial's answer, or the answers of its iterations."""
    return any(is_plain_file(folder / name) for name in _ANSWERS) or bool(_iterations(folder))


def read(folder: Path, root: Path, problems: list[str]) -> Imported:
    """Read one trial's folder. Its path below `root` names the task and the variant."""
    path = folder / names.RESULT
    stated = read_result(Stated, path) if is_plain_file(path) else Stated()
    unknown = list(stated.model_extra or {})
    if stated.usage:
        unknown += [f"usage.{key}" for key in stated.usage.model_extra or {}]
    if unknown:
        problems.append(f"{path}: unknown keys are ignored: {', '.join(unknown)}.")
    imported = Imported(_trial(stated, folder.relative_to(root).parts or (root.name,)), root.name)
    imported.take_trajectory(folder)
    above = [each for each in (folder, *folder.parents) if each.is_relative_to(root)]
    imported.take(names.PROMPT, *(each / name for each in above for name in _PROMPTS))
    for iteration in _iterations(folder):
        answer = iteration / names.ANSWER
        imported.take(f"{names.ITERATIONS}/{int(iteration.name)}/{names.ANSWER}", answer)
        imported.take(names.ANSWER, answer)
    imported.trial.iterations = len(_iterations(folder)) or 1
    imported.take(names.ANSWER, *(folder / name for name in _ANSWERS))
    known = {*_ANSWERS, *_PROMPTS, names.RESULT, names.TRAJECTORY, names.ITERATIONS}
    for file in files_under(folder):
        name = file.relative_to(folder).as_posix()
        if name in _AS_THEY_ARE or name.startswith(f"{names.ARTIFACTS}/"):
            imported.take(name, file)
        elif (first := name.partition("/")[0]) not in known:
            apart = "beside-" if (folder / names.ARTIFACTS / first).exists() else ""
            imported.take(f"{names.ARTIFACTS}/{apart}{name}", file)
    if stated.usage is None and imported.trace:
        imported.trial.usage = imported.trace.usage
    return imported


def _iterations(folder: Path) -> list[Path]:
    """List the numbered folders that hold an iteration's answer, in order."""
    found = [
        each
        for each in subfolders(folder / names.ITERATIONS)
        if each.name.isdecimal() and is_plain_file(each / names.ANSWER)
    ]
    return sorted(found, key=lambda each: int(each.name))


def _trial(stated: Stated, place: tuple[str, ...]) -> Trial:
    counts = {}
    if stated.usage:
        counts = stated.usage.model_dump(include=set(StatedUsage.model_fields))
    error = None
    if stated.error:
        error = Failure.of("crash", one_line(stated.error), "Read the orchestrator's log.")
    variant = stated.model or "imported"
    if len(place) > 1:
        variant = place[1]
    return Trial(
        task=stated.task or place[0],
        variant=stated.variant or variant,
        status="error" if error else "scored",
        reward=None if error else stated.reward,
        error=error,
        usage=Usage.model_validate(counts),
        agent=stated.agent,
        model=stated.model,
        effort=stated.effort,
        started=stated.started,
        seconds=stated.seconds,
        imported_from="answers",
    )
