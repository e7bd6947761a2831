"""The command line's side of the engine: what it prints, asks, and does on a signal."""

import signal
import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import Self

import click

from fairtrial.cli.console import group, is_interactive, progress, say
from fairtrial.cli.plan_text import plan_text
from fairtrial.engine.preview import Preview
from fairtrial.engine.reporter import Reporter
from fairtrial.engine.validity import Finding
from fairtrial.guards.text import counted, first_few, one_line
from fairtrial.records.trial import Trial


class ConsoleReporter(Reporter):
    """From the first stage until it is left, SIGINT, SIGTERM and SIGHUP set `cancel`.

    Before that they end the process at once, since there is nothing yet to report or clean up.
    """

    def __init__(self, *, to_stderr: bool = False) -> None:
        self.cancel = threading.Event()
        self._to_stderr = to_stderr
        self._signals = ExitStack()
        self._stage = ExitStack()
        self._advance: Callable[[str, int], None] = lambda line, total: None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._signals.close()

    def planned(self, preview: Preview) -> None:
        with group("Plan", err=self._to_stderr):
            say(plan_text(preview) + "\n", err=self._to_stderr)

    def confirm(self, warning: str) -> bool | None:
        return click.confirm(f"{warning} Go on?", err=True) if is_interactive() else None

    def notice(self, text: str) -> None:
        say(text, err=self._to_stderr)

    def stage_started(self, title: str, total: int) -> None:
        numbers = [signal.SIGINT, signal.SIGTERM]
        if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # It is, under nohup.
            numbers.append(signal.SIGHUP)
        for number in numbers:
            before = signal.signal(number, lambda *_: self.cancel.set())
            self._signals.callback(signal.signal, number, before)
        self._advance = self._stage.enter_context(progress(title, total, err=self._to_stderr))

    def trial_ended(self, trial: Trial, total: int) -> None:
        self._show(_outcome(trial), total)

    def task_checked(self, finding: Finding, total: int) -> None:
        self._show(str(finding), total)

    def stage_ended(self) -> None:
        self._stage.close()

    def _show(self, line: str, total: int) -> None:
        try:
            self._advance(line, total)
        except OSError:  # The terminal, or the other end of the pipe, has gone.
            self.cancel.set()


def _outcome(trial: Trial) -> str:
    parts = []
    if trial.error:
        parts.append(f"error ({trial.error.cause}): {one_line(trial.error.detail, 200)}")
    if trial.reward is not None:
        parts.append(f"reward {trial.reward:.2f}")
    if trial.judgements and (error := trial.judgements[-1].error_for("cli")):
        parts.append(f"not judged: {one_line(error, 400)}")
    elif trial.score is not None:
        parts.append(f"score {trial.score:.2f}")
    if broken := [name for name, kept in trial.rules.items() if kept is False]:
        parts.append(f"broke {first_few(broken, 3)}")
    if trial.has_open_questions:
        parts.append("the judge did not answer its rules")
    if trial.timed_out:
        parts.append("timed out")
    if trial.seconds is not None:
        parts.append(f"{trial.seconds:.1f} s")
    arm = f"without {counted(len(trial.without), 'part')}" if trial.without else trial.arm
    return f"{trial.task} {trial.variant} {arm} #{trial.attempt}: {', '.join(parts)}"
