"""Takes hold of an output folder without losing what an earlier run left in it."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fairtrial.errors import ConfigError
from fairtrial.records.folder import REPORT, SEARCH_TRIALS, patches_in, read_record, save_run
from fairtrial.records.run import Run
from fairtrial.records.trial import safe_name
from fairtrial.remedies import Remedy
from fairtrial.report.write import TEMPLATE, write_reports

DEFAULT = Path("fairtrial-results")
EARLIER = "earlier"
_OURS = (REPORT, "report.md", "report.html", TEMPLATE, "charts", "evals", "trials", SEARCH_TRIALS)


@contextmanager
def claimed(out: Path, *, keep: bool = False) -> Iterator[None]:
    """Lock the folder. Unless `keep` is set, a run that is there moves to `earlier/ID`."""
    try:
        if not out.exists():
            out.mkdir(parents=True)
            (out / ".gitignore").write_text("*\n")
        handle = os.open(out, os.O_RDONLY | os.O_DIRECTORY)
    except OSError as error:
        raise ConfigError(
            f"Cannot use {out} for the results: {error.strerror}.",
            Remedy.OTHER_FOLDER,
        ) from error
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ConfigError(
                f"Another run is writing to {out}.",
                Remedy.WAIT_OR_OTHER_FOLDER,
            ) from None
        if not keep:
            _set_aside(out)
        yield
    finally:
        os.close(handle)


def write_all(out: Path, run: Run, template: str | None = None) -> None:
    """Write report.json and the reports."""
    save_run(out, run)
    write_reports(out, run, template)


def _set_aside(out: Path) -> None:
    present = [name for name in _OURS if (out / name).exists()]
    present += [patch.name for patch in patches_in(out)]
    if not present:
        return
    if REPORT not in present:
        raise ConfigError(
            f"{out} holds {present[0]}, which fairtrial would overwrite, and no run of its own.",
            Remedy.OTHER_FOLDER,
        )
    target = out / EARLIER / safe_name(read_record(Run, out / REPORT).id)
    while target.exists():
        target = target.with_name(f"{target.name}+")
    target.mkdir(parents=True)
    for name in reversed(present):
        (out / name).rename(target / name)
