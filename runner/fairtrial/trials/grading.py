"""Runs an inline task's check."""

from dataclasses import dataclass, field

from fairtrial.config.suite import Check
from fairtrial.guards.capture import Capture
from fairtrial.records.failure import Failure
from fairtrial.sandbox.base import Box, Command
from fairtrial.trials.workspaces import lay

CHECK_OUT_OF_MEMORY = Failure.of("out-of-memory", "The check was killed for using too much memory.")
_COMMAND_NOT_FOUND = 127


@dataclass
class Grade:
    rewards: dict[str, float] = field(default_factory=dict)
    output: bytes = b""
    failure: Failure | None = None
    flags: list[str] = field(default_factory=list)
    unredacted: bytes = field(default=b"", repr=False)
    """The output, for grading alone."""


def run_check(box: Box, check: Check, home: str) -> Grade:
    lay(box, dict(check.files or ()), user=check.user)
    output = Capture(keep_unredacted=True)
    ended = box.run(
        Command(
            ["sh", "-c", check.command],
            check.seconds,
            env={"HOME": home, **check.env},
            user=check.user,
            stdout=output.write,
            stderr=output.write,
        )
    )
    if ended.out_of_memory:
        return Grade(output=output.data(), failure=CHECK_OUT_OF_MEMORY)
    grade = Grade({"reward": float(ended.status == 0 and not ended.timed_out)}, output.data())
    grade.unredacted = output.unredacted()
    if ended.timed_out:
        # The agent's code can loop for ever, so this is a failed check and not an error.
        grade.flags.append(f"The check was stopped after {check.seconds:g} s.")
    elif ended.status == _COMMAND_NOT_FOUND:
        grade.flags.append("The check exited 127: a command that it calls was not found.")
    return grade
