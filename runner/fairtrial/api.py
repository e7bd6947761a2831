"""The Python API. Import its names from `fairtrial` itself."""

import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from fairtrial.engine.choices import Choices, checked, options_for
from fairtrial.engine.execution import execute
from fairtrial.engine.preparation import prepare
from fairtrial.engine.preview import Preview, preview
from fairtrial.engine.reporter import Reporter
from fairtrial.errors import FairtrialError
from fairtrial.records.folder import REPORT, load_run
from fairtrial.records.run import Run


def run(
    directory: str | os.PathLike[str] = ".",
    base: str | None = None,
    out: str | os.PathLike[str] | None = None,
    *,
    environ: Mapping[str, str] | None = None,
    reporter: Reporter | None = None,
    cancel: threading.Event | None = None,
    **choices: Unpack[Choices],
) -> Run:
    """Compare the working tree with `base`, or without one, measure it. Return the `Run`.

    It prints nothing, and works in any thread. Setting `cancel` ends it early, as `incomplete`.
    A regression is a verdict, and raises nothing; a run that cannot start raises FairtrialError.
    """
    with _errors_worded_for_python():
        options = options_for(directory, base, out, checked(choices), "python")
        prepared = prepare(options, os.environ if environ is None else environ)
        return execute(prepared, reporter or Reporter(), cancel or threading.Event())


def plan(
    directory: str | os.PathLike[str] = ".",
    base: str | None = None,
    out: str | os.PathLike[str] | None = None,
    *,
    environ: Mapping[str, str] | None = None,
    reporter: Reporter | None = None,
    cancel: threading.Event | None = None,
    **choices: Unpack[Choices],
) -> Preview:
    """Return what `run` would do and cost with the same arguments. Nothing is spent or written."""
    with _errors_worded_for_python():
        options = options_for(directory, base, out, checked(choices), "python")
        prepared = prepare(
            replace(options, plan_only=True), os.environ if environ is None else environ
        )
        found = preview(prepared)
    if reporter:
        reporter.planned(found)
    return found


def open_run(path: str | os.PathLike[str]) -> Run:
    """Read a saved run of any release, from its output folder or its report.json."""
    folder = Path(path)
    with _errors_worded_for_python():
        return load_run(folder.parent if folder.name == REPORT else folder)


@contextmanager
def _errors_worded_for_python() -> Iterator[None]:
    try:
        yield
    except FairtrialError as error:
        error.front = "python"
        raise
