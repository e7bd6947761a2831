"""The text that a judge is sent."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, ClassVar

from fairtrial.files import fingerprint
from fairtrial.guards.redaction import SECRETS
from fairtrial.judge.evidence import Evidence
from fairtrial.judge.replies import Marks
from fairtrial.judge.rubrics import Rubric
from fairtrial.records.judgement import Guidance
from fairtrial.records.trial import Trial

if TYPE_CHECKING:
    from jinja2 import Template

VERSION = "v1"
"""Raise it when the evidence changes in a way that can move scores."""
_TEMPLATE = files("fairtrial.judge").joinpath(f"prompts/{VERSION}.md.j2").read_text("utf-8")
EVIDENCE_AND_REPLY = _TEMPLATE[_TEMPLATE.index("# Established facts") :]
_BY_NAME = {
    "is a list with exactly one entry for each of": "is an object with one key for each of",
    "An entry has the keys `name`, `reasoning`": "Each holds an object with the keys `reasoning`",
}
"""What the prompt says instead where a strict schema binds the reply. Only the reply's layout
differs, so it is no part of the fingerprint."""


@dataclass(frozen=True)
class Prompt:
    rubric: Rubric
    guidance: Guidance
    evidence: Evidence
    trial: Trial
    has_workspace: bool
    strict: bool = False
    """Whether the judge is bound to the strict form of `reply_schema`."""
    template: ClassVar[str] = _TEMPLATE

    def accept(self, marks: Marks) -> Marks:
        """Return the marks of a reply. Raises Unreadable if they do not answer this prompt."""
        return marks

    def render(self, problem: str = "") -> str:
        """`problem` is what was wrong with the last reply."""
        text = _template(self.template, self.strict).render(
            dimensions=self.rubric.dimensions,
            guidance=self.guidance,
            evidence=self.evidence,
            reward=self.trial.reward,
            timed_out=self.trial.timed_out,
            has_workspace=self.has_workspace,
            problem=problem,
            # No text can hold its own digest, so the work cannot close its exhibit.
            seal=fingerprint(self.evidence.task, self.evidence.text),
        )
        return SECRETS.text(text)


def prompt_fingerprint(rubric: Rubric, guidance: Guidance) -> str:
    """Of all that shapes the prompt and the score, apart from the work itself."""
    return fingerprint(
        VERSION,
        _TEMPLATE,
        [dimension.model_dump() for dimension in rubric.dimensions],
        guidance.model_dump(include={"criteria", "ground_truth", "ideal_turns"}),
    )


@cache
def _template(text: str, strict: bool) -> "Template":
    from jinja2 import Environment, StrictUndefined

    environment = Environment(
        trim_blocks=True, keep_trailing_newline=True, undefined=StrictUndefined
    )
    for usual, by_name in _BY_NAME.items() if strict else ():
        text = text.replace(usual, by_name)
    return environment.from_string(text)
