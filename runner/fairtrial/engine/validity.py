"""Whether a task can tell good work from none: its solution must pass, and doing nothing fail."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from fairtrial.config.rule_schema import values_of
from fairtrial.config.suite import Task
from fairtrial.errors import ServiceError
from fairtrial.guards.text import counted, one_line
from fairtrial.records.trial import Trial
from fairtrial.trials.runner import TrialRunner, builtin_variant

Status = Literal["valid", "unproven", "broken", "vacuous", "flaky"]

_COLOUR = re.compile(r"[\x1b\ufffd]\[[0-9;]*m")
_DOWNLOAD = re.compile(
    r"^[^#\n]*?\b((?:curl|wget)\b(?![^\n]*\b(?:localhost|127\.0\.0\.1))"
    r"|git clone|uvx|uv (?:add|sync)"
    r"|(?:pip3?|apt|apt-get|apk|dnf|npm|yarn|pnpm|gem|cargo|go|conda) +(?:-\S+ +)*"
    r"(?:install|add|ci|get|update))\b",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Finding:
    task: str
    status: Status
    reason: str
    output: str = ""
    """The end of what the check printed, where that shows the fault."""
    warnings: Sequence[str] = ()

    @property
    def faulty(self) -> bool:
        return self.status not in ("valid", "unproven")

    def __str__(self) -> str:
        return f"{self.task}: {self.status} ({self.reason})"


def count_statuses(findings: Sequence[Finding]) -> str:
    """Return a sentence such as "3 tasks: 2 valid, 1 flaky."."""
    if not findings:
        return "No task to check."
    counts = Counter(finding.status for finding in findings)
    parts = ", ".join(f"{count} {status}" for status, count in counts.most_common())
    return f"{counted(len(findings), 'task')}: {parts}."


def examine(runner: TrialRunner, task: Task, repeats: int, hasty: bool = False) -> Finding:
    """Run a task's solution and do nothing, `repeats` times each, and say what that shows.

    A hasty look stops at the first fault, and so may call a flaky task broken or vacuous.
    """
    if task.is_trigger:
        return Finding(task.name, "unproven", "it is a trigger prompt, which needs a model")
    if any(rule.weight for rule in task.rules):
        return _of_an_eval(_trial(runner, task, "nop", 1))
    idle: list[Trial] = []
    solved: list[Trial] = []
    for attempt in range(1, repeats + 1):
        idle.append(_trial(runner, task, "nop", attempt))
        settled = idle[-1].error or (hasty and idle[-1].reward == 1)
        if all(step.solution for step in task.steps) and not settled:
            solved.append(_trial(runner, _for_solution(task), "oracle", attempt))
        finding = _finding(task.name, idle, solved)
        if any(trial.error for trial in (*idle, *solved)) or (hasty and finding.faulty):
            break
    if finding.status == "vacuous" and _only_forbids(task):
        finding = Finding(task.name, "valid", "doing nothing is right, and passes")
    warnings = [*finding.warnings, *_downloads(task)]
    return replace(finding, output=_COLOUR.sub("", finding.output), warnings=warnings)


def _only_forbids(task: Task) -> bool:
    is_checked = any(step.check for step in task.steps)
    return bool(task.expect and not task.expect.require.conditions and not is_checked)


def _of_an_eval(idle: Trial) -> Finding:
    """An eval has no solution, and its author may mean that nothing should happen."""
    if idle.error:
        return _finding(idle.task, [idle], [])
    if all(idle.rules.get(name) for name in idle.rule_weights):
        return Finding(idle.task, "unproven", "it builds, and doing nothing passes it")
    return Finding(idle.task, "unproven", "it builds, and only an agent can pass it")


def _trial(runner: TrialRunner, task: Task, agent: str, attempt: int) -> Trial:
    trial = runner.run(task, builtin_variant(agent), "head", attempt)
    if trial.error and trial.error.cause == "engine":
        raise ServiceError(trial.error.detail, trial.error.fix)
    return trial


def _for_solution(task: Task) -> Task:
    """Drop the expectations that a script cannot meet: an answer, tool calls and skills."""
    if task.expect is None:
        return task
    of_an_agent = ("answer", "ran", "skills", "tools", "trace", "events", "mcp_calls")
    given = task.expect.require
    if any(values_of(each, key) for each in given.any for key in of_an_agent):
        given = given.model_copy(update={"any": []})
    require = given.model_copy(update={key: [] for key in of_an_agent})
    return replace(task, expect=task.expect.model_copy(update={"require": require}))


def _finding(name: str, idle: list[Trial], solved: list[Trial]) -> Finding:
    for trial in (*idle, *solved):
        if trial.error:
            what = "it does not build" if trial.error.cause == "build" else "it cannot be graded"
            return Finding(name, "broken", what, trial.error.detail)
    if idle[0].reward is None:
        return Finding(name, "unproven", "it builds, and has no check")
    worst = min(solved or idle, key=lambda trial: trial.reward or 0)
    for who, trials in (("the solution", solved), ("doing nothing", idle)):
        if len({trial.reward for trial in trials}) > 1:
            rewards = ", ".join(f"{trial.reward or 0:g}" for trial in trials)
            return Finding(name, "flaky", f"{who} earns {rewards}", worst.check_tail)
    floor, best = idle[0].reward, worst.reward or 0
    if solved and (not best or best < floor):
        reason = "the solution fails the check" + "".join(f"; {flag}" for flag in worst.flags)
        return Finding(name, "broken", one_line(reason), worst.check_tail)
    if floor >= (best if solved else 1):
        return Finding(name, "vacuous", "doing nothing passes the check")
    if not solved:
        return Finding(name, "unproven", "doing nothing fails, and there is no solution to try")
    warnings = [f"Its solution earns only {best:g}."] if best < 1 else []
    times = f"{len(solved)}/{len(solved)}"
    reason = f"the solution passes {times}, and doing nothing fails {times}"
    return Finding(name, "valid", reason, warnings=warnings)


def _downloads(task: Task) -> Iterator[str]:
    scripts = {}
    for check in filter(None, (step.check for step in task.steps)):
        scripts["Its check"] = check.command
        scripts |= {path: file.text for path, file in check.files or () if path.endswith(".sh")}
    for name, script in scripts.items():
        if found := _DOWNLOAD.search(script):
            yield (
                f"{name} downloads as it runs (`{found[1]}`), so an outage would read as the "
                "agent's failure. Move that into the image or `setup`."
            )
