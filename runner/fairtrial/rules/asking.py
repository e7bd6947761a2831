"""Puts a trial's open rules to the judge, and settles them with its answers."""

from collections.abc import Callable, Mapping, Sequence
from itertools import count

from fairtrial.judge.questions import Answers, Question
from fairtrial.records.rules import Claim, OpenRule
from fairtrial.records.trial import Trial
from fairtrial.rules.answering import leave_unknown, settle
from fairtrial.rules.claims import all_of, fact, questions_in, with_answers

Ask = Callable[[Sequence[Question], bool], Answers]
"""One call of the judge. It is also told whether the questions are the pull request's own."""


def ask_judge(trial: Trial, rules: Mapping[str, OpenRule], ask: Ask) -> str | None:
    """Settle open rules, and return the judge's error if it had one.

    A pull request's own rules get a call of their own, so their words cannot sway the others.
    """
    errors = []
    for new in (False, True):
        if group := {name: rule for name, rule in rules.items() if rule.new == new}:
            errors.append(_ask_together(trial, group, ask, new))
    return next(filter(None, errors), None)


def _ask_together(trial: Trial, rules: Mapping[str, OpenRule], ask: Ask, new: bool) -> str | None:
    questions: dict[tuple[str, bool], Question] = {}
    for name, rule in rules.items():
        plain = [*questions_in(rule.when), *(questions_in(rule.kept) if rule.kept else ())]
        for key in [*((text, False) for text in plain), *((text, True) for text in rule.asks)]:
            taken = {question.name for question in questions.values()}
            labels = (name if number == 1 else f"{name}-{number}" for number in count(1))
            questions.setdefault(key, Question(next(n for n in labels if n not in taken), *key))
    answers = ask(list(questions.values()), new)
    if answers.usage:
        trial.question_usage.append(answers.usage)
    if answers.error:
        for name in rules:
            if trial.unknown_rules.get(name) == "judge":  # An earlier answer is not lost.
                leave_unknown(trial, name, "judge", answers.error)
        return answers.error
    said = {key: fact(*answers.given[question.name]) for key, question in questions.items()}
    for name, rule in rules.items():
        _settle(trial, name, rule, said)
    return None


def _settle(
    trial: Trial, name: str, rule: OpenRule, said: Mapping[tuple[str, bool], Claim]
) -> None:
    plain = {text: claim for (text, optional), claim in said.items() if not optional}
    parts = [with_answers(rule.kept, plain)] if rule.kept else []
    parts += [said[text, True] for text in rule.asks if said[text, True].holds is not None]
    settle(trial, name, with_answers(rule.when, plain), all_of(parts) if parts else None)
