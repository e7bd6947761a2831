"""One line of what `fairtrial doctor` found."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from fairtrial.errors import CredentialError, FairtrialError, ServiceError
from fairtrial.guards.redaction import SECRETS
from fairtrial.guards.text import counted, one_line
from fairtrial.records.failure import Failure
from fairtrial.remedies import Front, Notice, Remedy


@dataclass(frozen=True)
class Symptom:
    subject: str
    facts: str
    state: Literal["ok", "warning", "skipped", "FAILED"] = "ok"
    fix: str | Remedy = ""
    exit_status: int = 0

    @classmethod
    def of(cls, subject: str, error: FairtrialError) -> "Symptom":
        """Make the symptom of an error."""
        return cls(subject, error.cause, "FAILED", error.remedy, error.exit_status)

    @classmethod
    def of_failure(cls, subject: str, failure: Failure) -> "Symptom":
        """Make the symptom of a trial that got no score."""
        kind = CredentialError if failure.cause == "credential" else ServiceError
        facts = f"{failure.cause}: {failure.detail.rstrip('. ')}."
        return cls(subject, facts, "FAILED", failure.fix, kind.exit_status)

    def line(self, front: Front) -> str:
        """Return it as one line that can be made public: with no secret and no home folder."""
        said = f"{self.subject}: {Notice(self.facts, self.fix).worded(front)}"
        public = SECRETS.text(said).replace(f"{Path.home()}/", "~/")
        return f"{self.state:<8} {one_line(public, 1500)}"


def observed(subject: str, look: Callable[[], Symptom]) -> Symptom:
    """Return what `look` finds, or the error that it ends with."""
    try:
        return look()
    except FairtrialError as error:
        return Symptom.of(subject, error)


def exit_status(symptoms: Sequence[Symptom]) -> int:
    """Return the status of the first failure, or 0."""
    return next((each.exit_status for each in symptoms if each.exit_status), 0)


def conclusion(symptoms: Sequence[Symptom]) -> str:
    """Return a sentence such as "1 check failed, with 2 skipped."."""
    states = [each.state for each in symptoms]
    text = f"{counted(states.count('FAILED'), 'check')} failed"
    if "FAILED" not in states:
        text = "No check failed"
    skipped = states.count("skipped")
    return f"{text}, with {skipped} skipped." if skipped else f"{text}."
