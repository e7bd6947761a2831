"""Somewhere to try tasks with no model, several at a time."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from fairtrial.config.suite import Suite, Task
from fairtrial.engine.pool import Pool, Result
from fairtrial.engine.validity import Finding, examine
from fairtrial.guards.redaction import SECRETS
from fairtrial.trials.runner import TrialRunner
from fairtrial.trials.sandboxes import default_jobs, open_sandbox


@dataclass(frozen=True)
class Workbench:
    jobs: int
    _runner: TrialRunner
    _pool: Pool

    def examine(self, task: Task, repeats: int, hasty: bool = False) -> Future[Finding]:
        """Start to examine a task."""
        return self.start(lambda runner: examine(runner, task, repeats, hasty))

    def start(self, work: Callable[[TrialRunner], Result]) -> Future[Result]:
        """Start some work that runs trials or opens boxes."""
        return self._pool.submit(partial(work, self._runner))


@contextmanager
def workbench(
    suite: Suite, environ: Mapping[str, str], jobs: int | None, out: Path | None = None
) -> Iterator[Workbench]:
    """Open the suite's sandbox. The trials' folders are kept only if there is an `out`."""
    SECRETS.add(*suite.secrets)
    with ExitStack() as stack:
        scratch = tempfile.TemporaryDirectory(prefix="fairtrial-", ignore_cleanup_errors=True)
        out = out or Path(scratch.name)
        stack.enter_context(scratch)
        sandbox = stack.enter_context(open_sandbox(suite, environ))
        runner = stack.enter_context(TrialRunner(suite, sandbox, out, environ))
        jobs = jobs or default_jobs(suite, sandbox)
        yield Workbench(jobs, runner, stack.enter_context(Pool(jobs)))
