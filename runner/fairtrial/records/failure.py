"""Why a trial has no score."""

from typing import Literal

from fairtrial.records.base import Record
from fairtrial.remedies import Front, Remedy, worded

Cause = Literal[
    "credential",
    "quota",
    "throttling",
    "provider",
    "unknown-model",
    "wrong-model",
    "outdated-cli",
    "network",
    "cut-off",
    "refusal",
    "tools",
    "out-of-memory",
    "timeout",
    "crash",
    "build",
    "engine",
    "check",
    "broken-task",
    "budget",
]

_FIXES: dict[Cause, str | Remedy] = {
    "credential": Remedy.NEW_CREDENTIAL,
    "quota": Remedy.WAIT_FOR_QUOTA,
    "throttling": Remedy.FEWER_JOBS,
    "provider": Remedy.CHECK_PROVIDER,
    "unknown-model": "Check the variant's `model`, and that this account may use it.",
    "wrong-model": "Give the variant the full name of a model that the provider serves.",
    "outdated-cli": "Set `version` to a newer release of the CLI, or choose an older `model`.",
    "network": Remedy.CHECK_PROXY,
    "cut-off": "Lower the judge's `effort`, or give it a `model` with more room to reply.",
    "refusal": "Give the judge another `model`, or reword its rubric.",
    "tools": "Use an image in which the agent's tools can run; most need bash.",
    "out-of-memory": Remedy.MORE_MEMORY,
    "timeout": "Check that the provider can be reached, or raise the timeout.",
    "crash": "Read stderr.txt in the trial's folder.",
    "build": "Fix the task's image, Dockerfile or setup; `fairtrial check` builds it for free.",
    "engine": Remedy.CHECK_ENGINE,
    "check": "Read check.txt in the trial's folder, and try the task with `fairtrial check`.",
    "broken-task": "The task's own solution fails its check. Repair it with `fairtrial check`.",
    "budget": Remedy.CONTINUE,
}
REMEDIES = {cause: worded(fix, "cli") for cause, fix in _FIXES.items()}


class Failure(Record):
    cause: Cause
    detail: str = ""
    remedy: str = ""
    """In the words of the command line."""
    remedy_name: str | None = None
    """The `Remedy` that it is, if another front would word it differently."""

    @classmethod
    def of(cls, cause: Cause, detail: str, remedy: str | Remedy = "") -> "Failure":
        """Make a failure, by default with the usual remedy for its cause."""
        fix = remedy or _FIXES[cause]
        name = fix.name if isinstance(fix, Remedy) else None
        return cls(cause=cause, detail=detail, remedy=worded(fix, "cli"), remedy_name=name)

    @property
    def fix(self) -> str | Remedy:
        """The remedy as it was given, for passing on."""
        return Remedy.__members__.get(self.remedy_name or "", self.remedy)

    def remedy_for(self, front: Front) -> str:
        """Return the remedy in the words of one front."""
        return worded(self.fix, front)

    @property
    def retryable(self) -> bool:
        """Whether another try, from a clean workspace, may well succeed."""
        return self.cause in ("throttling", "provider", "engine")

    @property
    def passing(self) -> bool:
        """The released name of `retryable`."""
        return self.retryable

    @property
    def fatal(self) -> bool:
        """Whether the agent's other trials would end the same way."""
        return self.cause in ("credential", "quota", "unknown-model", "outdated-cli", "network")
