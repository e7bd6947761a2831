"""The output folder: the names of its files, and reading and writing them."""

import json
import os
import threading
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from fairtrial.errors import ConfigError, ServiceError
from fairtrial.records.base import SCHEMA, Record
from fairtrial.records.run import Run
from fairtrial.records.trial import Trial, distinct
from fairtrial.remedies import Remedy

REPORT = "report.json"
SEARCH_TRIALS = "search-trials"
"""The folder of the trials that blame or an ablation ran."""
BLAME_PATCH = "blame.patch"

# In each trial's folder.
RESULT = "result.json"
CONFIG = "config.json"
PROMPT = "prompt.md"
"""The task's own words, without a strategy's method."""
EVENTS = "events.jsonl"
STDERR = "stderr.txt"
ANSWER = "answer.md"
"""The last good answer."""
ITERATIONS = "iterations"
"""For loops, strategies and steps: `N/prompt.md` as sent and `N/answer.md`, from 1."""
PATCH = "changes.patch"
CHECK = "check.txt"
TRAJECTORY = "trajectory.json"
ARTIFACTS = "artifacts"
JUDGE = "judge"

R = TypeVar("R", bound=Record)


def write_atomically(path: Path, data: bytes | str) -> None:
    """Write a file so that readers, even after a kill, see the old one or the whole new one."""
    partial = path.with_name(f".partial-{os.getpid()}-{threading.get_ident()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(data.encode(errors="replace") if isinstance(data, str) else data)
        partial.replace(path)
    except OSError as error:
        with suppress(OSError):
            partial.unlink()
        raise ServiceError(
            f"Cannot write {path}: {error.strerror}.",
            Remedy.FREE_SPACE,
        ) from error


def write_record(path: Path, record: Record) -> None:
    write_atomically(path, record.model_dump_json(indent=1) + "\n")


def parse_record(kind: type[R], data: bytes, name: str) -> R:
    """Read a record. Raises ConfigError, naming the file, if it is damaged or too new."""
    try:
        fields = json.loads(data)
        version = fields.get("schema", SCHEMA) if isinstance(fields, dict) else SCHEMA
        if isinstance(version, int) and version > SCHEMA:
            raise ConfigError(
                f"{name} has format {version}, and this fairtrial reads up to {SCHEMA}.",
                "Upgrade fairtrial.",
            )
        return kind.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        problem = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    except (ValueError, RecursionError) as error:
        problem = str(error)
    raise ConfigError(f"{name} is damaged ({problem}).", "Restore it from a copy, or remove it.")


def read_record(kind: type[R], path: Path) -> R:
    try:
        return parse_record(kind, path.read_bytes(), str(path))
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.", "Check the path.") from error


def save_trial(out: Path, trial: Trial) -> None:
    write_record(out / trial.dir / RESULT, trial)


def save_run(out: Path, run: Run) -> None:
    run.trials.sort(key=lambda trial: trial.key)
    write_record(out / REPORT, run)


def load_run(out: Path) -> Run:
    """Read a folder's run, with every trial that ended, even after report.json was written."""
    if not (out / REPORT).is_file():
        raise ConfigError(
            f"{out} holds no {REPORT}.",
            "Name a folder that `fairtrial run`, `merge` or `import` wrote.",
        )
    run = read_record(Run, out / REPORT)
    ended = [read_record(Trial, path) for path in sorted(out.glob(f"trials/*/{RESULT}"))]
    trials = {trial.key: trial for trial in [*run.trials, *ended]}
    run.trials = [trials[key] for key in sorted(trials)]
    searched = (read_record(Trial, path) for path in out.glob(f"{SEARCH_TRIALS}/*/{RESULT}"))
    run.search_trials = distinct([*run.search_trials, *searched])
    for trial in run.trials:
        if out.resolve() / "trials" not in (out / trial.dir).resolve().parents:
            raise ConfigError(
                f"{out / REPORT} places a trial at {trial.dir!r}, outside its trials folder.",
                "Restore the folder from a copy.",
            )
    return run


def patches_in(out: Path) -> list[Path]:
    """List the patches that blame or an ablation wrote into a folder."""
    found = [out / BLAME_PATCH, out / "ablation.patch", *sorted(out.glob("ablation-*.patch"))]
    return [path for path in found if path.is_file() and not path.is_symlink()]


def read_text(path: Path, limit: int = 16 << 20) -> str:
    """Return the start of one of a trial's files, or nothing if it is absent or a link."""
    if path.is_symlink() or not path.is_file():
        return ""
    with path.open("rb") as stream:
        return stream.read(limit).decode(errors="replace")
