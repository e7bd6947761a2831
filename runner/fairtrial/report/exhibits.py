"""What a trial left in its folder, cut to a size that a page can hold."""

import json
from dataclasses import dataclass
from pathlib import Path

from fairtrial.guards.paths import inside
from fairtrial.guards.text import both_ends, printable
from fairtrial.records import folder
from fairtrial.records.atif import read_trace
from fairtrial.records.trace import Trace
from fairtrial.records.trial import Trial
from fairtrial.report.cleaning import clean_text

LONGEST_STEP = 2000


@dataclass(frozen=True)
class Exhibit:
    trial: Trial
    check: str
    patch: str
    transcript: str
    prompt: str = ""


def exhibit(out: Path, trial: Trial, limit: int) -> Exhibit:
    """Read a trial's texts, each cut to `limit` characters."""
    place = inside(out, trial.dir) if trial.dir and not trial.reused else None
    if place is None:
        return Exhibit(trial, _cut(trial.check_tail, limit), "", "")
    trace = read_trace(place)
    transcript = _transcript(trace) if trace else ""
    return Exhibit(
        trial,
        _cut(folder.read_text(place / folder.CHECK) or trial.check_tail, limit),
        _cut(folder.read_text(place / folder.PATCH), limit),
        _cut(transcript or folder.read_text(place / folder.ANSWER), limit),
        _cut(folder.read_text(place / folder.PROMPT), limit),
    )


def _transcript(trace: Trace) -> str:
    steps = []
    for turn in trace.turns:
        steps.append(turn.text.strip())
        for call in turn.calls:
            what = call.command or ", ".join(call.paths) or json.dumps(call.arguments)
            outcome = " (failed)" if call.failed else ""
            steps.append(
                _cut(f"▸ {call.name}{outcome}: {what}\n{call.output}".strip(), LONGEST_STEP)
            )
    if trace.answer.strip() not in steps:
        steps.append(trace.answer.strip())
    return "\n\n".join(filter(None, steps))


def _cut(text: str, limit: int) -> str:
    mark = "\n… {:,} characters left out: see the trial's folder …\n"
    return printable(both_ends(clean_text(text), limit, mark))
