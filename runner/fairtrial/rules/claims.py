"""Turns conditions into claims: true, false, unknown, or waiting for the judge."""

from collections.abc import Iterable, Mapping
from typing import Any

from fairtrial.config.rule_schema import Conditions, Counted
from fairtrial.config.rule_words import phrase
from fairtrial.guards.redaction import SECRETS
from fairtrial.guards.searching import TooSlow
from fairtrial.guards.text import both_ends, counted, printable
from fairtrial.records.rules import Claim
from fairtrial.rules.occurrences import Finder, NotRecorded, Occurrence, long_form

LONGEST_EVIDENCE = 240


def claim_of(finder: Finder, key: str, value: Any) -> Claim:
    """Return whether one condition holds."""
    if key == "any":
        return any_of(all_of(claims_of(finder, each)) for each in value)
    if key == "ask":
        return Claim(question=value)
    if key == "shell":
        return finder.conduct.shell.get(value) or fact(None, "The finished workspace is gone.")
    try:
        found = finder.find(key, value)
    except NotRecorded as lack:
        return fact(None, str(lack))
    except TooSlow:
        return fact(None, f"A pattern took too long, in: {phrase(key, value)}")
    except RecursionError:
        return fact(None, "A command is nested too deeply to read.")
    match = long_form(key, value)
    assert isinstance(match, Counted)
    return _counted(found, match, phrase(key, value))


def claims_of(finder: Finder, rules: Conditions) -> list[Claim]:
    return [claim_of(finder, key, value) for key, value in rules.conditions]


def fact(holds: bool | None, evidence: str) -> Claim:
    """Return a claim that needs no judge. Its evidence is redacted before it is cut."""
    line = " ".join(printable(SECRETS.text(evidence)).split())
    return Claim(holds=holds, evidence=both_ends(line, LONGEST_EVIDENCE, " … "))


def negated(claim: Claim) -> Claim:
    if claim.is_open:
        return claim.model_copy(update={"negated": not claim.negated})
    return Claim(holds=None if claim.holds is None else not claim.holds, evidence=claim.evidence)


def all_of(claims: Iterable[Claim]) -> Claim:
    """One that is false settles it, whatever else is unknown."""
    parts = list(claims)
    if false := [part for part in parts if part.holds is False]:
        return false[0]
    if any(part.is_open for part in parts):
        return Claim(parts=parts)
    unknown = [part for part in parts if part.holds is None]
    if unknown or len(parts) == 1:
        return (unknown or parts)[0]
    return fact(True, "; ".join(part.evidence for part in parts if part.evidence))


def any_of(claims: Iterable[Claim]) -> Claim:
    return negated(all_of(map(negated, claims)))


def questions_in(claim: Claim) -> list[str]:
    own = [claim.question] if claim.question else []
    return [*own, *(question for part in claim.parts for question in questions_in(part))]


def with_answers(claim: Claim, answers: Mapping[str, Claim]) -> Claim:
    """Return a claim with the judge's answer in the place of each question."""
    if not claim.is_open:
        return claim
    if claim.question:
        settled = answers[claim.question]
    else:
        settled = all_of(with_answers(part, answers) for part in claim.parts)
    return negated(settled) if claim.negated else settled


def _counted(found: list[Occurrence], match: Counted, words: str) -> Claim:
    sure = [each for each in found if each.counts]
    unsure = [each for each in found if each.counts is None]
    fewest, most = len(sure), len(sure) + len(unsure)
    limit = most if match.max is None else match.max
    if most >= match.least and fewest <= limit and (fewest < match.least or most > limit):
        return fact(None, unsure[-1].evidence)
    holds = match.least <= fewest <= limit
    if not sure:
        return fact(holds, found[-1].evidence if found else f"nothing shows that it {words}")
    times = f" ({counted(fewest, 'time')} in all)" if match.max is not None or not holds else ""
    return fact(holds, sure[0].evidence + times)
