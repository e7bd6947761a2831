"""What differs between the trial of an inline task and that of a Harbor task."""

from typing import TYPE_CHECKING, Protocol

from fairtrial.config.suite import Artifact, Check, Step, Task
from fairtrial.sandbox.base import Box, Image
from fairtrial.trials import harbor
from fairtrial.trials.grading import Grade, run_check
from fairtrial.trials.protection import undo_edits
from fairtrial.trials.snapshot import Snapshot, changes_since
from fairtrial.trials.try_result import TryResult
from fairtrial.trials.workspaces import Workspaces, lay

if TYPE_CHECKING:
    from fairtrial.trials.task_box import TaskBox


class TaskKind(Protocol):
    runs_servers: bool
    """Whether the image's entry point runs, and the agent's servers are left for the check."""

    def furnish(self, box: Box, image: Image, workspaces: Workspaces) -> Snapshot | None:
        """Make a new box ready. Return what its image holds in the tests' own folder, if any."""

    def begin_step(self, opened: "TaskBox", step: Step) -> None:
        """Do what comes before the agent is started on a step."""

    def solution_folder(self, box: Box) -> str:
        """Return where the task's solution is put."""

    def collect(self, opened: "TaskBox", step: Step, result: TryResult) -> None:
        """Add to `result` what the agent left outside the workspace."""

    def check(self, opened: "TaskBox", check: Check, result: TryResult, last: bool) -> Grade:
        """Run a step's check in the agent's box."""


class InlineKind:
    runs_servers = False

    def furnish(self, box: Box, image: Image, workspaces: Workspaces) -> Snapshot | None:
        return None

    def begin_step(self, opened: "TaskBox", step: Step) -> None:
        return None

    def solution_folder(self, box: Box) -> str:
        return f"{box.scratch}/solution"

    def collect(self, opened: "TaskBox", step: Step, result: TryResult) -> None:
        return None

    def check(self, opened: "TaskBox", check: Check, result: TryResult, last: bool) -> Grade:
        return run_check(opened.box, check, opened.home(check.user))


class HarborKind:
    runs_servers = True

    def furnish(self, box: Box, image: Image, workspaces: Workspaces) -> Snapshot | None:
        tests = workspaces.pristine(image, box, harbor.TESTS)
        box.put({}, folders=harbor.LOGS)
        return tests

    def begin_step(self, opened: "TaskBox", step: Step) -> None:
        opened.connect(None)
        harbor.set_up(opened.box, step)
        opened.add_to_start(dict(step.files or ()))

    def solution_folder(self, box: Box) -> str:
        return harbor.SOLUTION

    def collect(self, opened: "TaskBox", step: Step, result: TryResult) -> None:
        result.flags += harbor.run_hooks(opened.box, step.check.hooks if step.check else ())
        for artifact in (Artifact(harbor.ARTIFACTS, ""), *step.artifacts):
            result.artifacts.take_from_box(opened.box, artifact)

    def check(self, opened: "TaskBox", check: Check, result: TryResult, last: bool) -> Grade:
        box, tests = opened.box, opened.tests
        assert tests is not None
        result.flags += harbor.planted_rewards(box)
        result.flags += undo_edits(box, tests, changes_since(tests, box), lambda _: True, None)
        grade = harbor.verify(box, check, last=last)
        if not last:  # The next step's agent must not find this step's tests or rewards.
            box.put({}, remove=[harbor.VERIFIER, harbor.TESTS], folders=harbor.LOGS)
            lay(box, tests.originals(tests.signatures or ()), under=harbor.TESTS)
        return grade


_KINDS: dict[str, TaskKind] = {"inline": InlineKind(), "harbor": HarborKind()}


def kind_of(task: Task) -> TaskKind:
    """Return the object that runs tasks of this one's format."""
    return _KINDS[task.format]
