"""Eval candidates: pytest files that each check one behaviour on the records of a run."""

from string import Template

from fairtrial.advice.recommendations import Recommendation, recommend
from fairtrial.records.run import Run

# Names of tasks, skills and rules enter only through repr(), so that they stay text.
_FILE = Template('''\
"""An eval candidate from fairtrial. It needs only pytest.

It fails on the run that it came with. To check another run, set FAIRTRIAL_OUT to that run's
output folder.
"""

import json
import os
from pathlib import Path

import pytest

OUT = Path(os.environ.get("FAIRTRIAL_OUT") or Path(__file__).resolve().parents[1])
BEHAVIOUR = $wanted
CHECKS = {
$checks
}


@pytest.mark.parametrize(("task", "variant"), CHECKS)
def $name(task, variant):
    report = json.loads((OUT / "report.json").read_text(encoding="utf-8"))
    trials = [
        trial
        for trial in report["trials"]
        if (trial["task"], trial["variant"]) == (task, variant)
        and (trial["arm"], trial["status"]) == ("head", "scored")
    ]
    assert trials, f"{OUT} has no scored trial of {variant} on {task}"
    failing = [trial["dir"] for trial in trials if not CHECKS[task, variant](trial)]
    assert not failing, f"Expected that the agent {BEHAVIOUR}"
''')


def candidates(run: Run) -> dict[str, str]:
    """By file name, for a folder directly under the output folder."""
    every = [each for cause in recommend(run) for each in (cause, *cause.effects)]
    return {each.candidate: _source(each) for each in every}


def _source(recommendation: Recommendation) -> str:
    checks = (
        f"    {(case.task, case.variant)!r}: lambda trial: {case.symptom.check},"
        for case in recommendation.cases
    )
    return _FILE.substitute(
        name=recommendation.candidate.removesuffix(".py"),
        wanted=repr(recommendation.cases[0].symptom.wanted),
        checks="\n".join(checks),
    )
