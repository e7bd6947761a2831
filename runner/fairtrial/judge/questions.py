"""Yes/no questions for the judge. They travel as dimensions, so every backend can answer them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from typing import ClassVar

from fairtrial.judge.prompt import EVIDENCE_AND_REPLY, Prompt
from fairtrial.judge.replies import Marks, Unreadable
from fairtrial.judge.rubrics import Rubric
from fairtrial.records.judgement import Dimension
from fairtrial.records.usage import Usage

_MEANINGS = {1.0: True, 0.0: False, 0.5: None}
_IF_IT_NEVER_AROSE = " (Score 0.5 only if the situation that this asks about never arose.)"
_OPENING = files("fairtrial.judge").joinpath("prompts/questions.md.j2").read_text("utf-8")


@dataclass(frozen=True)
class Question:
    name: str
    text: str
    optional: bool = False
    """Whether the judge may say that it did not come up."""


@dataclass(frozen=True)
class Answers:
    given: Mapping[str, tuple[bool | None, str]] = field(default_factory=dict)
    """Each question's answer and reason, by its name. Empty if there is an error."""
    usage: Usage | None = None
    error: str | None = None


@dataclass(frozen=True)
class QuestionPrompt(Prompt):
    template: ClassVar[str] = _OPENING + EVIDENCE_AND_REPLY

    def accept(self, marks: Marks) -> Marks:
        for each in self.rubric.dimensions:
            may_pass = each.description.endswith(_IF_IT_NEVER_AROSE)
            if marks.scores[each.name] not in (_MEANINGS if may_pass else (0, 1)):
                raise Unreadable(f"the score for {each.name} is neither 1 for yes nor 0 for no")
        return marks


def as_rubric(questions: Sequence[Question]) -> Rubric:
    dimensions = (
        Dimension(name=each.name, description=each.text + _IF_IT_NEVER_AROSE * each.optional, max=1)
        for each in questions
    )
    return Rubric("questions", tuple(dimensions))


def answers_in(marks: Marks) -> dict[str, tuple[bool | None, str]]:
    return {name: (_MEANINGS[score], marks.reasons[name]) for name, score in marks.scores.items()}
