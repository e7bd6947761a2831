"""Finds the trials in whatever was named, in every format that can be imported."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from fairtrial.errors import ConfigError
from fairtrial.formats import agent_benchmark, answers
from fairtrial.formats.harbor import job
from fairtrial.formats.imported import Imported
from fairtrial.formats.nasde import results
from fairtrial.formats.reading import NOT_SEARCHED, is_plain_file, subfolders
from fairtrial.records.folder import REPORT

FORMATS = (
    "Known formats: a Harbor job or a NASDE job (trial folders with result.json), "
    "a NASDE export (folders with metrics.json), agent-benchmark's results.jsonl, "
    "and a folder of answers (TASK/VARIANT/answer.md)."
)
_DEPTH = 4


def find_trials(sources: Sequence[Path], problems: list[str]) -> list[Imported]:
    """Return each trial in the sources once.

    A trial that cannot be read is added to `problems`, and costs no other trial its import.
    """
    found: dict[object, Imported] = {}
    for source in dict.fromkeys(path.resolve() for path in sources):
        for each in _in_source(source, problems):
            key = (each.identity, each.trial.started) if each.identity else len(found)
            # A job knows more of a trial than its export does.
            if key not in found or (each.trial.agent and not found[key].trial.agent):
                found[key] = each
    return list(found.values())


def _in_source(source: Path, problems: list[str]) -> list[Imported]:
    if _is_ours(source):
        raise ConfigError(
            f"{source} is an output folder of fairtrial already.",
            "Give it to `fairtrial merge`, `report` or `judge` as it is.",
        )
    earlier = len(problems)
    try:
        if source.is_file():
            trials = list(agent_benchmark.read(source, problems))
        else:
            trials = list(_in_folder(source, source, problems))
    except OSError as error:
        raise ConfigError(f"Cannot read {error.filename}: {error.strerror}.") from error
    if not trials:
        reasons = problems[earlier : earlier + 3]
        cause = " ".join([f"{source} holds no results in a known format.", *reasons])
        raise ConfigError(cause, FORMATS)
    return trials


def _is_ours(folder: Path) -> bool:
    return (folder / REPORT).is_file() and (folder / "trials").is_dir()


def _in_folder(folder: Path, root: Path, problems: list[str]) -> Iterator[Imported]:
    """Yield the trial that a folder holds, or else those below it."""
    try:
        if trial := _trial_in(folder, root, problems):
            yield trial
            return
    except ConfigError as error:
        problems.append(f"A trial was left out. {error.cause}")
        return
    except OSError as error:
        problems.append(f"{folder} was left out: {error.strerror}.")
        return
    if is_plain_file(folder / agent_benchmark.RESULTS):
        yield from agent_benchmark.read(folder / agent_benchmark.RESULTS, problems)
    if len(folder.relative_to(root).parts) < _DEPTH:
        for child in subfolders(folder):
            if child.name not in NOT_SEARCHED and not _is_ours(child):
                yield from _in_folder(child, root, problems)


def _trial_in(folder: Path, root: Path, problems: list[str]) -> Imported | None:
    if job.holds_trial(folder):
        return job.read(folder, problems)
    if results.holds_export(folder):
        return results.read_export(folder, problems)
    if answers.holds_answer(folder):
        return answers.read(folder, root, problems)
    return None
