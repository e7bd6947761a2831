"""After the agent has ended a step: keep what it left, undo what it may not edit, and check."""

from fairtrial.config.suite import Check, Environment, Step
from fairtrial.guards.paths import matcher
from fairtrial.guards.text import first_few
from fairtrial.trials import harbor
from fairtrial.trials.grading import Grade
from fairtrial.trials.inspection import inspect_workspace
from fairtrial.trials.patch import make_patch
from fairtrial.trials.precheck import run_precheck
from fairtrial.trials.protection import undo_edits
from fairtrial.trials.rewards import combine, reaches
from fairtrial.trials.snapshot import Changes, changes_since
from fairtrial.trials.task_box import TaskBox
from fairtrial.trials.try_result import TryResult
from fairtrial.trials.workspaces import lay


def grade_step(opened: TaskBox, step: Step, result: TryResult) -> bool:
    """Adds to `result`. Returns whether a next step may follow."""
    box, task = opened.box, opened.task
    ours = [box.scratch, harbor.TESTS, harbor.SOLUTION, "/logs"]
    changes = changes_since(opened.start, box, ours)
    _keep_work(opened, step, changes, result)
    grade = Grade()
    if step.check:
        result.flags += undo_edits(box, opened.start, changes, matcher(task.protect), step.user)
        _undo_variant(opened, step)
        grade = _check(opened, step.check, result, last=step is task.steps[-1])
    result.grades.append(grade)
    result.flags += grade.flags
    result.failure = grade.failure
    result.rewards = combine([each.rewards for each in result.grades], task.step_rewards)
    goes_on = not grade.failure and reaches(grade.rewards, step.min_reward)
    if not grade.failure and (step is task.steps[-1] or not goes_on):
        inspect_workspace(opened, step, changes, result)
    return goes_on


def _undo_variant(opened: TaskBox, step: Step) -> None:
    """Or a pull request could bring its own check script, through `files`, `place` or an import."""
    box, task, workspaces = opened.box, opened.task, opened.resources.workspaces
    laid = workspaces.start(task, opened.variant, opened.image, box).under_test
    if paths := list(filter(matcher(task.protect), laid)):
        own = workspaces.pristine(opened.image, box).originals(paths)
        lay(box, own, remove=paths, user=step.user)


def _keep_work(opened: TaskBox, step: Step, changes: Changes, result: TryResult) -> None:
    box, task = opened.box, opened.task
    patch = make_patch(opened.start, changes, opened.resources.workspaces.scratch)
    result.patch, result.changed = patch.data, changes.paths
    result.unredacted_lines = patch.unredacted_lines
    named = [*opened.variant.artifacts, *result.work.unredacted.artifacts]
    result.artifacts.take_from_workspace(named, opened.start, changes)
    opened.kind.collect(opened, step, result)
    if task.precheck and step is task.steps[-1]:
        result.precheck = run_precheck(box, task.precheck, result.flags)
    for what, paths in (("patch", patch.left_out), ("artifacts", result.artifacts.left_out)):
        if paths:
            result.flags.append(f"Too large, and left out of the {what}: {first_few(paths)}.")


def _check(opened: TaskBox, check: Check, result: TryResult, *, last: bool) -> Grade:
    if check.separate:
        return _check_apart(opened, check, check.separate, result)
    opened.connect(check.access)
    return opened.kind.check(opened, check, result, last)


def _check_apart(
    opened: TaskBox, check: Check, environment: Environment, result: TryResult
) -> Grade:
    resources = opened.resources
    image = resources.workspaces.image(opened.task, environment)
    network = resources.network(None, check.access or environment.access)
    with resources.open(environment, image, check.seconds, [network], harbor=True) as box:
        box.put(result.artifacts.sources, folders=harbor.LOGS, user=check.user)
        harbor.wait_until_healthy(box, environment.healthcheck)
        return harbor.verify(box, check, last=True)
