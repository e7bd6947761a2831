"""A task's `expect` rules: checks that need no model."""

import re
from collections.abc import Callable

from fairtrial.config.schema import Expect
from fairtrial.guards.paths import matcher
from fairtrial.judge.diffs import changes
from fairtrial.records.trace import Trace
from fairtrial.records.trial import Expectation


def evaluate(
    expect: Expect, changed: list[str], patch: str, trace: Trace, output: str, also_added: str = ""
) -> list[Expectation]:
    """Return the outcome of each rule.

    `output` is the check's. `also_added` holds added lines that the patch shows only redacted.
    """
    added = "\n".join(change.added for change in changes(patch))
    commands = [call.command for call in trace.calls if call.command]
    # A plugin's skill is reported as `plugin:skill`.
    skills = {name for used in trace.skills_used for name in (used, used.rpartition(":")[2])}
    happened: dict[str, Callable[[str], bool]] = {
        "changed": lambda pattern: any(map(matcher([pattern]), changed)),
        "diff": lambda text: text in added or text in also_added,
        "answer": lambda text: text in trace.answer,
        "output": lambda text: text in output,
        "ran": lambda words: any(map(_whole_words(words).search, commands)),
        "skills": lambda name: name in skills,
    }
    return [
        Expectation(rule=f"{verb} {kind}: {value}", met=happened[kind](value) == wanted)
        for verb, rules, wanted in [
            ("require", expect.require, True),
            ("forbid", expect.forbid, False),
        ]
        for kind, values in rules
        for value in values
    ]


def _whole_words(words: str) -> re.Pattern[str]:
    """So that `rm` is not found in `ruff format`."""
    words = words.strip()
    before = r"(?<!\w)" if re.match(r"\w", words) else ""
    after = r"(?!\w)" if re.search(r"\w$", words) else ""
    return re.compile(before + r"\s+".join(map(re.escape, words.split())) + after)
