"""One trial from start to record, with retries, and the failures that end other trials too."""

import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from fairtrial.agents.base import Login, Settings
from fairtrial.config.controls import as_run_on
from fairtrial.config.suite import Suite, Task, Variant
from fairtrial.errors import FairtrialError
from fairtrial.guards.redaction import SECRETS
from fairtrial.guards.text import last_lines
from fairtrial.once import Once
from fairtrial.records.base import Arm
from fairtrial.records.failure import Failure
from fairtrial.records.trial import Trial, deciding_reward
from fairtrial.records.usage import Usage
from fairtrial.sandbox.base import BuildError, Sandbox
from fairtrial.trials.attempt import Try
from fairtrial.trials.boxes import Resources, failure_of
from fairtrial.trials.load_failures import named_as_in_plan
from fairtrial.trials.recording import blank_trial, fill_in, write_trial
from fairtrial.trials.strategies import Meter
from fairtrial.trials.try_result import TryResult

STDERR_LINES = 6
FIRST_PAUSE = 0.5
"""Seconds before the first retry. Each later pause is four times as long."""


class Cancelled(Exception):
    """The run was interrupted, so this trial leaves no record."""


def builtin_variant(agent: str) -> Variant:
    """`oracle` or `nop`, with no files under test."""
    return Variant(agent, Settings(agent), fingerprint=agent)


class TrialRunner:
    """Thread-safe. `logins` are by variant fingerprint."""

    def __init__(
        self,
        suite: Suite,
        sandbox: Sandbox,
        out: Path,
        environ: Mapping[str, str],
        logins: Mapping[str, Login] | None = None,
    ) -> None:
        self.resources = Resources.of(suite, sandbox, environ)
        self._retries = suite.retries
        self._out = out
        self._logins = logins or {}
        self._lock = threading.Lock()
        self._cancelled = threading.Event()
        self._under_way: dict[threading.Event, Variant] = {}
        self._blocks: dict[str, Failure] = {}
        self._passed: set[str] = set()
        self._solution_fails: Once[str, bool] = Once()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Trials that are still under way are stopped, and leave no record."""
        with self._lock:
            self._cancelled.set()
            for stop in self._under_way:
                stop.set()
        self.resources.close()

    @property
    def cancelled(self) -> bool:
        return self._cancelled.is_set()

    def run(
        self,
        task: Task,
        variant: Variant,
        arm: Arm,
        attempt: int,
        meter: Meter | None = None,
        **fields: object,
    ) -> Trial:
        """Run one trial and save its record, with `fields` in it. Only Cancelled is raised."""
        variant = as_run_on(task, variant)
        trial = blank_trial(task, variant, arm, attempt).model_copy(update=fields)
        trial.started, began = datetime.now(UTC), time.monotonic()
        if login := self._logins.get(variant.fingerprint):
            trial.billing = login.billing
        abandoned: list[Usage] = []
        result = self._try(task, variant, meter)
        while result.failure and result.failure.retryable and len(abandoned) < self._retries:
            self._cancelled.wait(min(60, FIRST_PAUSE * 4 ** len(abandoned)))
            abandoned.append(result.work.usage)
            result = self._try(task, variant, meter)
        result.failure = result.failure or self._broken(task, variant, result)
        fill_in(trial, task, result)
        trial.load_failures = named_as_in_plan(trial.load_failures, task.folder, variant.files)
        if trial.broke_down and result.work.outcomes:
            stderr = SECRETS.data(result.work.outcomes[-1].stderr).decode(errors="replace")
            trial.stderr_tail = "\n".join(last_lines(stderr, STDERR_LINES))
        trial.retries = len(abandoned)
        trial.retry_usage = Usage.total(abandoned) if abandoned else None
        trial.total_seconds = round(time.monotonic() - began, 3)
        write_trial(self._out, trial, task, variant, result)
        return trial

    def _try(self, task: Task, variant: Variant, meter: Meter | None = None) -> TryResult:
        attempt = Try(self.resources, task, variant, meter)
        result = attempt.result
        with self._watched(variant) as stop:
            try:
                if not stop.is_set():
                    _require_solution(task, variant)
                    attempt.run(self._logins.get(variant.fingerprint), stop)
            except (FairtrialError, OSError) as error:
                result.failure = failure_of(error)
            except Exception:
                if not self._cancelled.is_set():
                    raise
        if self._cancelled.is_set():
            raise Cancelled
        if result.failure and result.failure.fatal:
            self._block(variant, result.failure)
        elif stop.is_set() and not result.work.ran_to_its_end:
            result.failure = self._block_on(variant) or result.failure
        return result

    @contextmanager
    def _watched(self, variant: Variant) -> Iterator[threading.Event]:
        stop = threading.Event()
        with self._lock:
            self._under_way[stop] = variant
            if self._cancelled.is_set() or self._block_on(variant):
                stop.set()
        try:
            yield stop
        finally:
            with self._lock:
                del self._under_way[stop]

    def _block(self, variant: Variant, failure: Failure) -> None:
        """Stop every trial that has the same credential, or only those of a refused model."""
        account, model = self._scopes(variant)
        with self._lock:
            of_model = failure.cause in ("unknown-model", "outdated-cli")
            self._blocks.setdefault(model if of_model else account, failure)
            for stop, other in self._under_way.items():
                if self._block_on(other):
                    stop.set()

    def _block_on(self, variant: Variant) -> Failure | None:
        return next(filter(None, map(self._blocks.get, self._scopes(variant))), None)

    def _scopes(self, variant: Variant) -> tuple[str, str]:
        settings, login = variant.settings, self._logins.get(variant.fingerprint)
        account = f"{settings.agent} {settings.base_url} {login and login.source}"
        return account, f"{account} {settings.model} {settings.effort} {settings.version}"

    def _broken(self, task: Task, variant: Variant, result: TryResult) -> Failure | None:
        """A zero is not the agent's when the task's own solution earns one too."""
        if not result.rewards or variant.settings.agent in ("oracle", "nop"):
            return None
        if deciding_reward(result.rewards) > 0:
            self._passed.add(task.name)
        if task.name in self._passed or not all(step.solution for step in task.steps):
            return None

        def fails() -> bool:
            tries = (self._try(task, builtin_variant("oracle")) for _ in range(2))
            return all(
                not y.failure and y.rewards and not deciding_reward(y.rewards) for y in tries
            )

        if self._solution_fails.get(task.name, fails) and task.name not in self._passed:
            return Failure.of("broken-task", "The check also fails the task's own solution.")
        return None


def _require_solution(task: Task, variant: Variant) -> None:
    if variant.settings.agent == "oracle" and not all(step.solution for step in task.steps):
        raise BuildError(f"Task {task.name} has no solution for `oracle` to run.", "Add one.")
