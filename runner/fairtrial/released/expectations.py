"""The released way to grade `expect`, which `rules.answering` has replaced."""

from dataclasses import replace

from fairtrial.config.rule_schema import Expect
from fairtrial.records.trace import Trace
from fairtrial.records.trial import Expectation
from fairtrial.rules.answering import expectations
from fairtrial.rules.conduct import Conduct, Edits


def evaluate(
    expect: Expect, changed: list[str], patch: str, trace: Trace, output: str
) -> list[Expectation]:
    patched = Edits.of_patch(patch)
    edits = replace(patched, changed=sorted({*changed, *patched.changed}))
    return expectations(expect, Conduct(trace, edits, output))
