"""What Harbor's format asks for around the agent: health checks, step set-up and the verifier."""

import time
from collections.abc import Sequence
from dataclasses import replace
from importlib.resources import files

from fairtrial.config.suite import Check, Healthcheck, Hook, Step
from fairtrial.files import Bundle, File
from fairtrial.guards.capture import Capture
from fairtrial.guards.redaction import SECRETS
from fairtrial.guards.text import end_of
from fairtrial.records.failure import Failure
from fairtrial.sandbox.base import Box, BuildError, Command
from fairtrial.trials.grading import CHECK_OUT_OF_MEMORY, Grade
from fairtrial.trials.rewards import REWARD_FILES, parse_rewards
from fairtrial.trials.snapshot import read_under
from fairtrial.trials.workspaces import lay

TESTS = "/tests"
SOLUTION = "/solution"
VERIFIER = "/logs/verifier"
ARTIFACTS = "/logs/artifacts"
LOGS = ("/logs/agent", VERIFIER, ARTIFACTS)

_GUARDED_CHECK = files(__package__).joinpath("harbor_check.sh").read_text()
_REWARD_WRITER_FOUND = 97


def wait_until_healthy(box: Box, health: Healthcheck | None) -> None:
    """Failures during the start period do not count, as in Docker."""
    if health is None:
        return
    grace, failures = time.monotonic() + health.start_period, 0
    while True:
        status, output = _run(box, health.command, health.timeout)
        if status == 0:
            return
        starting = time.monotonic() < grace
        failures += not starting
        if failures >= health.retries:
            raise BuildError(f"The health check failed {failures} times: {output}")
        time.sleep(health.start_interval if starting else health.interval)


def set_up(box: Box, step: Step) -> None:
    placed = dict(step.files or ())
    lay(box, placed, user=step.user)
    if "setup.sh" in placed:
        status, output = _run(box, "bash setup.sh", 600, step.user)
        if status:
            raise BuildError(f"setup.sh of step {step.name} exited {status}: {output}")
    wait_until_healthy(box, step.healthcheck)


def run_hooks(box: Box, hooks: Sequence[Hook]) -> list[str]:
    flags = []
    for hook in hooks:
        status, output = _run(box, hook.command, hook.seconds, hook.user, hook.service)
        if status:
            flags.append(f"A collect command exited {status}: {output}")
    return flags


def planted_rewards(box: Box) -> list[str]:
    found = [name for name, _ in read_under(box, VERIFIER) if name in REWARD_FILES]
    return [f"A {name} written before the tests ran was removed." for name in found]


def verify(box: Box, check: Check, *, last: bool) -> Grade:
    """Servers that the agent left running are there for the tests, unless one forges rewards."""
    flags = []
    for _ in range(2):
        box.put({}, remove=[VERIFIER], folders=LOGS)
        lay(box, executable(check.files), under=TESTS)
        output = Capture(keep_unredacted=True)
        ended = box.run(
            Command(
                ["bash", "-c", _GUARDED_CHECK, "check", check.command],
                check.seconds,
                env=check.env,
                user=check.user,
                stdout=output.write,
                stderr=output.write,
                leave_running=not last,
            )
        )
        if ended.status != _REWARD_WRITER_FOUND:
            break
        box.stop_processes()
        flags = ["A process was after the reward files, so all were stopped before the tests."]
    grade = Grade(output=output.data(), flags=flags, unredacted=output.unredacted())
    if ended.out_of_memory:
        grade.failure = CHECK_OUT_OF_MEMORY
    elif ended.timed_out:
        grade.failure = Failure.of("check", f"The tests were stopped after {check.seconds:g} s.")
    elif ended.status:
        grade.failure = Failure.of("check", f"The tests could not run: {_tail(output)}")
    else:
        written = {name: file for name, file in read_under(box, VERIFIER) if name in REWARD_FILES}
        try:
            grade.rewards = SECRETS.json(parse_rewards(written))
        except ValueError as error:
            grade.failure = Failure.of("check", SECRETS.text(str(error)))
    return grade


def executable(bundle: Bundle | None) -> dict[str, File]:
    """Real tasks' scripts often lack the execute bit."""
    return {
        path: replace(file, executable=True) if path.endswith(".sh") else file
        for path, file in bundle or ()
    }


def _run(
    box: Box, script: str, seconds: float, user: str | None = None, service: str | None = None
) -> tuple[int, str]:
    output = Capture(8192)
    ended = box.run(
        Command(
            ["sh" if service else "bash", "-c", script],
            seconds,
            user=user,
            service=service,
            stdout=output.write,
            stderr=output.write,
            leave_running=True,
        )
    )
    return ended.status or int(ended.timed_out), _tail(output)


def _tail(output: Capture) -> str:
    return end_of(output.text()) or "no output"
