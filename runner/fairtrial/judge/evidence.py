"""What the judge is shown of a trial, read from the trial's folder alone."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from fairtrial.guards.paths import inside
from fairtrial.guards.redaction import SECRETS
from fairtrial.guards.text import one_line
from fairtrial.judge import diffs
from fairtrial.judge.cutting import cut, loss, shares
from fairtrial.judge.digest import digest
from fairtrial.records import folder as names
from fairtrial.records.atif import read_trace
from fairtrial.records.folder import read_text
from fairtrial.records.trial import Trial, TrialConfig

# In characters. Together they leave space for the task and a reply in 128,000 tokens.
WORK_ROOM = 300_000
"""For the answers, the artifacts and the diff together."""
TRACE_ROOM = 24_000
CHECK_ROOM = 16_000
MOST_ARTIFACTS = 200
MOST_NOTES = 30


@dataclass(frozen=True)
class Exhibit:
    """Text that the agent wrote or could influence."""

    kind: str
    text: str
    name: str = ""

    @property
    def label(self) -> str:
        return f"{self.kind} {self.name}".strip()


@dataclass(frozen=True)
class Evidence:
    task: str
    exhibits: list[Exhibit]
    left_out: list[str]

    @property
    def text(self) -> str:
        return "\n".join([*(f"{each.name}\n{each.text}" for each in self.exhibits), *self.left_out])


def gather(folder: Path, trial: Trial, config: TrialConfig) -> Evidence:
    task = read_text(folder / names.PROMPT)
    hide = _blindfold(trial, f"{task}\n{config.guidance.model_dump_json()}")
    artifacts, left_out = _artifacts(folder)
    exhibits: list[Exhibit] = []

    def show(group: list[Exhibit], room: int) -> None:
        for each, share in zip(group, shares([len(e.text) for e in group], room), strict=True):
            shown = cut(each.text, share)
            exhibits.append(Exhibit(each.kind, hide(shown), hide(each.name)))
            if shown != each.text:
                left_out.append(loss(each.label, len(each.text), len(shown)))

    answers = _answers(folder)
    changes = diffs.changes(_read(folder / names.PATCH))
    # Generated files claim no room of their own, so that they never push an answer out.
    source = sum(len(change.text) for change in changes if not change.generated)
    for_answers, for_artifacts, _ = shares([_size(answers), _size(artifacts), source], WORK_ROOM)
    show(answers, for_answers)
    show(artifacts, for_artifacts)
    diff, unseen = diffs.fit(changes, WORK_ROOM - for_answers - for_artifacts)
    if trial.imported_from and not (folder / names.PATCH).exists():
        # An empty diff would tell the judge that the agent changed nothing.
        left_out.append("the diff: none was recorded")
    else:
        exhibits.append(Exhibit("diff", hide(diff)))
    show([Exhibit("trace", SECRETS.text(digest(read_trace(folder), trial, config)))], TRACE_ROOM)
    show(_checks(folder, trial, config), CHECK_ROOM)
    return Evidence(task, exhibits, [hide(note) for note in _brief([*left_out, *unseen])])


def _read(path: Path) -> str:
    """Redacted before any cut, which could leave half a secret. Imported trials never were."""
    return SECRETS.text(read_text(path))


def _size(exhibits: list[Exhibit]) -> int:
    return sum(len(each.text) for each in exhibits)


def _answers(folder: Path) -> list[Exhibit]:
    """Every iteration's answer in numeric order, and the final one if it is none of them."""
    paths = folder.glob(f"{names.ITERATIONS}/*/{names.ANSWER}")
    numbered = sorted(
        (int(path.parent.name), _read(path))
        for path in paths
        if path.parent.name.isdecimal() and inside(folder, str(path.relative_to(folder)))
    )
    final = _read(folder / names.ANSWER)
    answers = [Exhibit("answer", text, f"of iteration {number}") for number, text in numbered]
    if len(answers) < 2:
        return [Exhibit("answer", final or "".join(each.text for each in answers))]
    shown = ["", *(each.text for each in answers)]
    return answers if final in shown else [*answers, Exhibit("answer", final)]


def _artifacts(folder: Path) -> tuple[list[Exhibit], list[str]]:
    root = folder / names.ARTIFACTS
    exhibits: list[Exhibit] = []
    left_out = []
    for path in sorted(root.rglob("*")):
        if not path.is_file() or not inside(folder, str(path.relative_to(folder))):
            continue
        name = unquote(path.relative_to(root).as_posix())  # As the agent named it.
        if len(exhibits) == MOST_ARTIFACTS:
            left_out.append(f"artifact {name}: beyond the first {MOST_ARTIFACTS}")
        elif "\0" in (text := _read(path)):
            left_out.append(f"artifact {name}: a binary file")
        else:
            exhibits.append(Exhibit("artifact", text, name))
    return exhibits, left_out


def _checks(folder: Path, trial: Trial, config: TrialConfig) -> list[Exhibit]:
    rules = [f"{'met' if each.met else 'NOT MET'}: {each.rule}" for each in trial.expectations]
    texts = {
        "check-output": _read(folder / names.CHECK),
        "rules": "\n".join(rules),
        "notes": "\n".join(trial.flags),
        "precheck": json.dumps(SECRETS.json(config.precheck), indent=1) if config.precheck else "",
    }
    return [Exhibit(kind, text) for kind, text in texts.items() if text.strip()]


def _brief(notes: list[str]) -> list[str]:
    more = [f"and {len(notes) - MOST_NOTES:,} more"] if len(notes) > MOST_NOTES else []
    return [*map(one_line, notes[:MOST_NOTES]), *more]


def _blindfold(trial: Trial, task: str) -> Callable[[str], str]:
    """Hides the names by which the work could give its author away.

    A name that is a plain word, or that the task itself uses, may be part of the work, and stays.
    """
    known = [Path(trial.dir).name, trial.variant, trial.model, trial.answered_by]
    forms = {form for name in known if name for form in (name, name.rpartition("/")[2])}
    telling = [name for name in forms if len(name) > 4 and not name.isalpha() and name not in task]
    if not telling:
        return str
    choices = "|".join(map(re.escape, sorted(telling, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![a-z0-9])(?:{choices})(?![a-z0-9])", re.IGNORECASE)
    return lambda text: pattern.sub("[name hidden]", text)
