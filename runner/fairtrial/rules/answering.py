"""Answers rules and expectations, and writes the answers into a trial's record."""

from collections.abc import Iterable
from typing import Any

from fairtrial.config.rule_schema import Expect
from fairtrial.config.rule_words import phrase, subject
from fairtrial.config.suite import Rule
from fairtrial.records.rules import Claim, OpenRule, Unknown
from fairtrial.records.trial import Expectation, Trial
from fairtrial.rules.claims import all_of, any_of, claim_of, claims_of, negated
from fairtrial.rules.conduct import Conduct
from fairtrial.rules.occurrences import Finder
from fairtrial.rules.weighing import weigh


def answer_rules(trial: Trial, rules: Iterable[Rule], conduct: Conduct) -> dict[str, OpenRule]:
    """Answer each rule in the trial. Return those that wait for the judge."""
    finder, waiting = Finder(conduct), {}
    for rule in rules:
        if not (entry := rule.definition):
            continue
        if rule.weight:
            trial.rule_weights[rule.name] = rule.weight
        # As with a workflow's `paths`, one value of a key is enough for a rule to come up.
        when = all_of(
            claim_of(finder, key, values)
            if key == "any"
            else any_of(claim_of(finder, key, value) for value in values)
            for key, values in entry.when
            if values
        )
        parts = [*claims_of(finder, entry.require), *map(negated, claims_of(finder, entry.forbid))]
        kept = all_of(parts) if parts else None
        asks = [] if kept and kept.holds is False else entry.ask
        if when.is_open or (when.holds and (asks or (kept and kept.is_open))):
            waiting[rule.name] = OpenRule(when=when, kept=kept, asks=asks, new=rule.new)
            leave_unknown(trial, rule.name, "judge", "")
        else:
            settle(trial, rule.name, when, kept)
    return waiting


def settle(trial: Trial, name: str, when: Claim, kept: Claim | None) -> None:
    """Record a rule whose claims wait for nothing. With no `kept`, it did not come up."""
    if when.holds is False or (when.holds and kept is None):
        _record(trial, name, None, "")
    elif kept is None or when.holds is None:
        leave_unknown(trial, name, "trace", when.evidence)
    elif kept.holds is None:
        leave_unknown(trial, name, "trace", kept.evidence)
    else:
        _record(trial, name, kept.holds, kept.evidence)


def leave_unknown(trial: Trial, name: str, lacking: Unknown, why: str) -> None:
    _record(trial, name, None, why)
    trial.unknown_rules[name] = lacking
    weigh(trial)


def _record(trial: Trial, name: str, answer: bool | None, evidence: str) -> None:
    trial.rules[name] = answer
    trial.unknown_rules.pop(name, None)
    trial.rule_evidence.pop(name, None)
    if evidence:
        trial.rule_evidence[name] = evidence
    weigh(trial)


def expectations(expect: Expect, conduct: Conduct) -> list[Expectation]:
    """Return the outcome of each condition. What a trial does not show did not happen."""
    finder = Finder(conduct, loose=True)
    sides = {"require": True, "forbid": False}
    return [
        Expectation(
            rule=f"{verb} {key}: {_named(key, value)}",
            met=bool(claim_of(finder, key, value).holds) == wanted,
        )
        for verb, wanted in sides.items()
        for key, value in getattr(expect, verb).conditions
    ]


def _named(key: str, value: Any) -> str:
    if isinstance(value, str):
        return value
    return phrase(key, value) if key == "any" else subject(value)
