"""How the engine tells its caller what is going on, and asks before it spends."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fairtrial.engine.preview import Preview
    from fairtrial.engine.validity import Finding
    from fairtrial.records.run import Run
    from fairtrial.records.trial import Trial


class Reporter:
    """Hears nothing and answers nothing. Override what you need.

    Every method is called in the thread that called the engine.
    """

    def planned(self, preview: Preview) -> None:
        """Hear what a run will do, before anything is spent."""

    def confirm(self, warning: str) -> bool | None:
        """Answer whether to go on after a warning. None means that nobody can be asked."""
        return None

    def notice(self, text: str) -> None:
        """Hear a sentence that is not part of the plan."""

    def stage_started(self, title: str, total: int) -> None:
        """Hear that trials, judging or checking begin, with how many items are expected."""

    def trial_ended(self, trial: Trial, total: int) -> None:
        """Hear of a trial that has run or been judged. A comparison's `total` grows as it goes."""

    def task_checked(self, finding: Finding, total: int) -> None:
        """Hear what checking found out about one task."""

    def stage_ended(self) -> None:
        """Hear that the stage is over, however it ended."""

    def finished(self, run: Run) -> None:
        """Hear of a run that has its verdict, and whose reports are written."""


@contextmanager
def stage(reporter: Reporter, title: str, total: int) -> Iterator[None]:
    """Tell a reporter of a stage's start and end."""
    reporter.stage_started(title, total)
    try:
        yield
    finally:
        reporter.stage_ended()
