"""Chooses a mined task's tests: those of its commit, and the others that still pass after it."""

import posixpath
import re
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from fairtrial.config.suite import Access, Task
from fairtrial.errors import ConfigError
from fairtrial.files import File
from fairtrial.guards.text import counted, first_few, one_line
from fairtrial.onboarding.runners import FAILED, Runner, related
from fairtrial.trials.boxes import Resources
from fairtrial.trials.grading import run_check
from fairtrial.trials.workspaces import lay

PASS_BEFORE = "its tests pass before the change"
FAIL_AFTER = "its tests fail after the change"
OWN_SECONDS = 300
SUITE_SECONDS = 120
"""A suite that takes longer is too slow to run in each trial."""
_FAILURE = re.compile(r"Error\b|error:|ERROR|FAIL|not found")


@dataclass(frozen=True)
class Survey:
    failing: set[str] | None
    """None if the tests did not run to their end."""
    output: str
    timed_out: bool = False


@dataclass
class Chooser:
    resources: Resources
    task: Task
    """With its hidden tests, and a check that is not used."""
    runner: Runner
    solution: dict[str, File | None]
    """The real change's source files. None is one that it removes."""
    suite_is_slow: threading.Event
    """Shared, so that only one commit has to find that out."""
    warnings: list[str] = field(default_factory=list)

    def check(self, tests: Sequence[str], others: Sequence[str]) -> str:
        """Return the task's check. Raises ConfigError, with the reason, if there can be none."""
        own = self.runner.runnable(tests)
        before = self._survey(own, OWN_SECONDS, solved=False)
        if before.failing == set():
            raise ConfigError(PASS_BEFORE)
        after = self._survey(own, OWN_SECONDS)
        if after.failing is None or not self._mends(own, before, after.failing):
            raise ConfigError(FAIL_AFTER + last_error(after.output))
        first, failing = self.runner.check(own, after.failing), set(after.failing)
        commands = [first]
        if own and (rest := self._rest(own, others)):
            commands.append(self.runner.check(*rest))
            failing |= rest[1]
        if failing:
            self.warnings.append(
                f"The check leaves out {counted(len(failing), 'test')} that the real change "
                f"does not pass here: {one_line(first_few(sorted(failing), 3), 300)}."
            )
        if len(commands) == 1:
            return first
        # The commit's own tests come first, since they are the likeliest to fail.
        return "".join(f"{line}\n" for line in ("set -e", *(_whole(each) for each in commands)))

    def _mends(self, own: Sequence[str], before: Survey, failing: set[str]) -> bool:
        if own and failing.issuperset(own):
            return False
        return before.failing is None or bool(before.failing - failing)

    def _rest(self, own: list[str], others: Sequence[str]) -> tuple[list[str], set[str]] | None:
        """Return as many of the other tests as run in time, with those of them that fail."""
        runner = self.runner
        kinds = tuple(posixpath.splitext(path)[1] for path in own)
        others = [path for path in runner.runnable(others) if path.endswith(kinds)]
        if not others or runner.check(others, ()) == runner.check(own, ()):
            return None
        everything = None if self.suite_is_slow.is_set() else runner.everything(others)
        if everything is not None:
            survey = self._survey(everything, SUITE_SECONDS)
            if survey.failing is not None:
                none_pass = everything and survey.failing.issuperset(everything)
                return None if none_pass else (everything, survey.failing)
            if survey.timed_out:
                self.suite_is_slow.set()
        near = related(list(self.solution), others)
        failing = self._survey(near, SUITE_SECONDS).failing if near else None
        usable = failing is not None and not failing.issuperset(near)
        self.warnings.append(
            f"The whole suite does not run to its end in {SUITE_SECONDS} s, so the check has "
            + ("the related test files in its place." if usable else "only the commit's tests.")
        )
        return (near, failing) if usable and failing is not None else None

    def _survey(self, files: Sequence[str], seconds: float, solved: bool = True) -> Survey:
        resources, environment, step = self.resources, self.task.environment, self.task.steps[0]
        assert step.check
        check = replace(step.check, command=self.runner.survey(files), seconds=seconds)
        image, network = resources.workspaces.image(self.task), resources.network(None, Access())
        with resources.open(environment, image, seconds, [network]) as box:
            lay(box, self.solution if solved else {})
            home, began = resources.workspaces.home(image, box, None), time.monotonic()
            grade = run_check(box, check, home)
        output = grade.output.decode(errors="replace")
        if grade.rewards.get("reward"):
            return Survey(set(), output)
        if time.monotonic() - began >= seconds:
            return Survey(None, f"They were stopped after {seconds:g} s.", timed_out=True)
        return Survey(self.runner.failures(files, output) or None, output)


def last_error(output: str) -> str:
    """Return the line of an output that best tells its fault, after a colon. Or nothing."""
    lines = [line for line in output.splitlines() if line.strip() and FAILED not in line]
    telling = [line for line in lines if _FAILURE.search(line)] or lines
    return f": {one_line(telling[-1], 200)}" if telling else ""


def _whole(command: str) -> str:
    """Return a command as one unit, which neither exits the script nor fails unnoticed."""
    return f"({command}\n) || exit" if re.search(r"[;&|\n#]|^(cd|exit|!) ", command) else command
