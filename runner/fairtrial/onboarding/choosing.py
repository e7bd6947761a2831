"""Chooses a mined task's tests: those of its commit, and the others that still pass after it."""

import re
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from fairtrial.config.suite import Access, Task
from fairtrial.errors import ConfigError
from fairtrial.files import File, Files
from fairtrial.guards.text import counted, first_few, one_line
from fairtrial.onboarding.runners import FAILED, PASSED, Runner, related
from fairtrial.trials.boxes import Resources
from fairtrial.trials.grading import Grade, run_check
from fairtrial.trials.workspaces import lay

PASS_BEFORE = "its tests pass before the change"
FAIL_AFTER = "its tests fail after the change"
FLAKY = "its tests are flaky"
NEVER_PASS = "its new tests fail or are skipped, even after the change"
OWN_SECONDS = 300
SUITE_SECONDS = 120
"""A suite that takes longer is too slow to run in each trial."""
_FAILURE = re.compile(r"Error\b|error:|ERROR|FAIL|not found")
_OURS = re.compile(f"{FAILED}|{PASSED}|PASSED ")
_A_TEST = re.compile(r"\bdef test|#\[[\w:]*test\b|^\s*(?:it|test)[.(]", re.M)


@dataclass(frozen=True)
class Survey:
    failing: set[str] | None
    """None if the tests did not run to their end."""
    output: str
    timed_out: bool = False
    passing: set[str] | None = None
    """None if the runner does not name them."""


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

    def check(self, old_tests: Files, tests: Files, others: Sequence[str]) -> str:
        """Return the task's check. Raises ConfigError, with the reason, if there can be none."""
        own = self.runner.runnable(list(tests))
        before = self._survey(own, OWN_SECONDS, solved=False)
        if before.failing == set():
            raise ConfigError(PASS_BEFORE)
        after = self._survey(own, OWN_SECONDS)
        if after.failing is None or not self._mends(own, before, after.failing):
            raise ConfigError(FAIL_AFTER + last_error(after.output))
        if not _shows_the_change(before, after, old_tests, tests):
            raise ConfigError(NEVER_PASS)
        first, failing = self._command(own, after), set(after.failing)
        commands = [first]
        if own and (rest := self._rest(own, others)):
            commands.append(self._command(*rest))
            failing |= rest[1].failing or set()
        if failing:
            self.warnings.append(
                f"The check leaves out {counted(len(failing), 'test')} that the real change "
                f"does not pass here: {one_line(first_few(sorted(failing), 3), 300)}."
            )
        if len(commands) == 1:
            return first
        # The commit's own tests come first, since they are the likeliest to fail.
        return "".join(f"{line}\n" for line in ("set -e", *(_whole(each) for each in commands)))

    def repeat(self, check: str) -> None:
        """Run a check once more on each side, without a trial's search for changed files."""
        for solved in (False, True):
            grade, _ = self._run(check, OWN_SECONDS + SUITE_SECONDS, solved)
            if grade.rewards.get("reward") != float(solved):
                raise ConfigError(FLAKY + last_error(grade.output.decode(errors="replace")))

    def _command(self, files: Sequence[str], survey: Survey) -> str:
        return self.runner.check(files, survey.failing or (), survey.passing or ())

    def _mends(self, own: Sequence[str], before: Survey, failing: set[str]) -> bool:
        if own and failing.issuperset(own):
            return False
        return before.failing is None or bool(before.failing - failing)

    def _rest(self, own: list[str], others: Sequence[str]) -> tuple[list[str], Survey] | None:
        """Return as many of the other tests as run in time, and how they fare."""
        runner = self.runner
        others = runner.runnable(others)
        everything = runner.everything(others)
        if everything is None and not others:
            return None
        if everything is not None and runner.check(everything, ()) == runner.check(own, ()):
            return None
        if everything is not None and not self.suite_is_slow.is_set():
            survey = self._survey(everything, SUITE_SECONDS)
            if survey.failing is not None:
                none_pass = everything and survey.failing.issuperset(everything)
                return None if none_pass else (everything, survey)
            if survey.timed_out:
                self.suite_is_slow.set()
        near = related(list(self.solution), others)
        survey = self._survey(near, SUITE_SECONDS) if near else Survey(None, "")
        usable = survey.failing is not None and not survey.failing.issuperset(near)
        self.warnings.append(
            "The whole suite is too large or breaks off, so the check has "
            + ("the related test files in its place." if usable else "only the commit's tests.")
        )
        return (near, survey) if usable else None

    def _run(self, command: str, seconds: float, solved: bool) -> tuple[Grade, float]:
        """Run a check in a new box, and return the seconds that it took too."""
        resources, environment, step = self.resources, self.task.environment, self.task.steps[0]
        assert step.check
        check = replace(step.check, command=command, seconds=seconds)
        image, network = resources.workspaces.image(self.task), resources.network(None, Access())
        with resources.open(environment, image, seconds, [network]) as box:
            lay(box, self.solution if solved else {})
            home, began = resources.workspaces.home(image, box, None), time.monotonic()
            return run_check(box, check, home), time.monotonic() - began

    def _survey(self, files: Sequence[str], seconds: float, solved: bool = True) -> Survey:
        grade, taken = self._run(self.runner.survey(files), seconds, solved)
        output = grade.output.decode(errors="replace")
        passing = self.runner.passes(output)
        if grade.rewards.get("reward"):
            return Survey(set(), output, passing=passing)
        if taken >= seconds:
            return Survey(None, f"They were stopped after {seconds:g} s.", timed_out=True)
        return Survey(self.runner.failures(files, output) or None, output, passing=passing)


def _shows_the_change(before: Survey, after: Survey, old_tests: Files, tests: Files) -> bool:
    """Tell whether a passing test bears on the change. If none does, a bare name would pass."""
    if after.passing is None or after.passing & (before.failing or set()):
        return True
    old, new = ("\n".join(file.text for file in each.values()) for each in (old_tests, tests))
    if len(_A_TEST.findall(new)) <= len(_A_TEST.findall(old)):
        return bool(after.passing)
    for name in after.passing:
        title = re.split("::| > ", name.partition("[")[0])[-1]
        written = re.compile(rf"(?<!\w){re.escape(title)}(?!\w)")
        # A title that is not written out is made as the tests run, and may be new.
        if not written.search(new) or len(written.findall(new)) > len(written.findall(old)):
            return True
    return False


def last_error(output: str) -> str:
    """Return the line of an output that best tells its fault, after a colon. Or nothing."""
    lines = [line for line in output.splitlines() if line.strip() and not _OURS.match(line)]
    telling = [line for line in lines if _FAILURE.search(line)] or lines
    return f": {one_line(telling[-1], 200)}" if telling else ""


def _whole(command: str) -> str:
    """Return a command as one unit, which neither exits the script nor fails unnoticed."""
    return f"({command}\n) || exit" if re.search(r"[;&|\n#]|^(cd|exit|!) ", command) else command
