"""Carries out the scheduler's requests: the agent's trial, then the judge."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from fairtrial.agents import prices
from fairtrial.config.suite import Variant
from fairtrial.engine.planning import Plan
from fairtrial.engine.searching import MixRequest
from fairtrial.errors import FairtrialError
from fairtrial.once import Once
from fairtrial.records.folder import save_trial
from fairtrial.records.trial import Trial
from fairtrial.remedies import Notice
from fairtrial.trials.boxes import failure_of
from fairtrial.trials.invocation import tools_for
from fairtrial.trials.judging import needs_judge
from fairtrial.trials.recording import blank_trial, fill_in, write_trial
from fairtrial.trials.runner import Cancelled, TrialRunner
from fairtrial.trials.sandboxes import base_images, default_jobs, limit_notices, open_sandbox
from fairtrial.trials.strategies import Meter
from fairtrial.trials.try_result import TryResult
from fairtrial.verdict.design import TrialRequest


class Worker:
    """Without a runner it has no sandbox, and can only record that a variant is not ready."""

    def __init__(self, plan: Plan, out: Path, runner: TrialRunner | None) -> None:
        self._plan = plan
        self._out = out
        self._runner = runner
        self._cells = {(cell.task, cell.variant): cell for cell in plan.cells}
        self._images: Once[str, dict[str, str]] = Once()
        self._mixes: dict[str, Variant] = {}
        """The variant of each search's trial, by the trial's folder."""

    @property
    def default_jobs(self) -> int:
        return default_jobs(self._plan.suite, self._runner.resources.sandbox) if self._runner else 1

    @property
    def notices(self) -> list[Notice]:
        """What the user should know of the sandbox."""
        runner = self._runner
        return limit_notices(self._plan.suite, runner.resources.sandbox) if runner else []

    def perform(self, order: TrialRequest, meter: Meter | None = None) -> Trial:
        """Run one trial, and save its record."""
        task = self._plan.tasks[order.task]
        variant = self._plan.suite.variants[order.arm][order.variant]
        mark = self._cells[order.task, order.variant].fingerprints[order.arm]
        fields: dict[str, object] = {
            "fingerprint": mark,
            "bet": order.bet,
            "replaces": list(order.replaces),
        }
        if isinstance(order, MixRequest):
            fields |= order.fields
            variant = self._mixes[str(fields["dir"])] = order.mix
        if not (unready := self._plan.unready.get(order.variant)):
            assert self._runner
            sandbox = self._runner.resources.sandbox
            images = self._images.get(task.name, lambda: base_images(task, sandbox, fetch=True))
            return self._runner.run(
                task, variant, order.arm, order.attempt, meter, images=images, **fields
            )
        trial = blank_trial(task, variant, order.arm, order.attempt).model_copy(update=fields)
        result = TryResult(failure=failure_of(unready))
        fill_in(trial, task, result)
        write_trial(self._out, trial, task, variant, result)
        return trial

    def will_judge(self, trial: Trial) -> bool:
        """Return whether there is a judge, and this trial is for it."""
        return bool(self._plan.ready_judge and self._runner and needs_judge(self._out, trial))

    def judge(self, trial: Trial) -> Trial:
        """Return the trial with its judgement, if it is to have one."""
        ready_judge = self._plan.ready_judge
        if not (ready_judge and self._runner and self.will_judge(trial)):
            return trial
        judged = trial.model_copy(deep=True)
        variant = self._plan.suite.variants[trial.arm][trial.variant]
        origin = self._plan.tasks[trial.task], self._mixes.get(trial.dir, variant)
        ready_judge.judge_trial(self._runner.resources, self._out, judged, origin)
        if self._runner.cancelled:
            raise Cancelled
        save_trial(self._out, judged)
        return judged

    def work_ahead(self) -> None:
        """Fetch agents and build images in the background, before the trials that need them."""
        if not (runner := self._runner):
            return
        plan = self._plan
        settings = [variant.settings for variant in plan.ready_variants]
        if plan.ready_judge and plan.ready_judge.login:
            settings.append(plan.ready_judge.setup.settings)
        tools = {tool: None for each in settings for tool in tools_for(each)}
        tasks = {cell.task: plan.tasks[cell.task] for cell in plan.cells}.values()
        fetching = [partial(runner.resources.sandbox.install, tool) for tool in tools]
        building = [partial(runner.resources.workspaces.image, task) for task in tasks]
        for queue in ([*fetching, prices.warm_up] if tools else [], building):
            threading.Thread(target=_work_through, args=(queue, runner), daemon=True).start()


@contextmanager
def open_worker(
    plan: Plan, out: Path, environ: Mapping[str, str], *, idle: bool
) -> Iterator[Worker]:
    """Open the sandbox unless `idle`. On the way out, stop and remove what still runs."""
    with ExitStack() as stack:
        runner = None
        if plan.ready_variants and not idle:
            sandbox = stack.enter_context(open_sandbox(plan.suite, environ))
            runner = stack.enter_context(
                TrialRunner(plan.suite, sandbox, out, environ, plan.logins)
            )
        yield Worker(plan, out, runner)


def _work_through(queue: list[Callable[[], object]], runner: TrialRunner) -> None:
    for job in queue:
        if not runner.cancelled:
            with suppress(FairtrialError, OSError):  # The trial that needs it reports the error.
                job()
