"""A run's trials as CSV and as JUnit XML."""

import csv
import io
import re
from collections import defaultdict
from xml.etree import ElementTree

from fairtrial.guards.text import printable
from fairtrial.records.run import Run
from fairtrial.records.trial import Trial

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")
_NOT_IN_XML = re.compile("[\ufffe\uffff]")

_TRIAL_COLUMNS = (
    "task variant arm attempt status reward score timed_out reused agent model effort "
    "seconds total_seconds started dir"
)
_USAGE_COLUMNS = "input cache_read cache_write output cost_usd"


def as_csv(run: Run) -> str:
    """Return a run as CSV, with one row for each trial. What is unknown is empty."""
    rows = [_row(trial) for trial in run.trials]
    columns = dict.fromkeys(_row(Trial(task="", variant="")))
    for row in rows:
        columns |= dict.fromkeys(row)
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def _row(trial: Trial) -> dict[str, object]:
    fields = trial.model_dump(mode="json")
    row = {name: fields[name] for name in _TRIAL_COLUMNS.split()}
    row |= {name: fields["usage"][name] for name in _USAGE_COLUMNS.split()}
    row |= dict.fromkeys(["error", "error_detail", "judge", "rubric_fingerprint", "judge_cost_usd"])
    row |= {f"reward:{key}": value for key, value in trial.rewards.items() if key != "reward"}
    if trial.error:
        row["error"] = trial.error.cause
        row["error_detail"] = trial.error.detail
    if judgement := trial.judgement:
        row["judge"] = judgement.model or judgement.backend
        row["rubric_fingerprint"] = judgement.fingerprint
        row["judge_cost_usd"] = judgement.usage.cost_usd
        for dimension in judgement.dimensions:
            if dimension.scores:
                row[f"score:{dimension.name}"] = dimension.normalised
    return row


def _cell(value: object) -> object:
    """Return a value as a cell that a spreadsheet will not run.

    It runs a cell that starts like a formula, unless an apostrophe comes first.
    """
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if _FORMULA.match(text) else text


def as_junit(run: Run) -> bytes:
    """Return a run as JUnit XML: a suite for each variant and arm, and a case for each trial."""
    groups: dict[str, list[Trial]] = defaultdict(list)
    for trial in run.trials:
        arm = f" ({trial.arm})" if run.kind == "comparison" else ""
        groups[f"{trial.variant}{arm}"].append(trial)
    root = ElementTree.Element("testsuites", _attributes(name=run.suite, **_counts(run.trials)))
    for name, trials in groups.items():
        suite = ElementTree.SubElement(root, "testsuite", _attributes(name=name, **_counts(trials)))
        for trial in trials:
            _add_case(suite, name, trial)
    ElementTree.indent(root)
    document: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return document + b"\n"


def _outcome(trial: Trial) -> str | None:
    """Return JUnit's word for how a trial ended, or None for a pass."""
    if trial.error:
        return "error"
    if trial.reward is None:
        return "skipped"
    return "failure" if trial.reward < 1 else None


def _counts(trials: list[Trial]) -> dict[str, object]:
    outcomes = [_outcome(trial) for trial in trials]
    return {
        "tests": len(trials),
        "failures": outcomes.count("failure"),
        "errors": outcomes.count("error"),
        "skipped": outcomes.count("skipped"),
        "time": round(sum(map(_seconds, trials)), 3),
    }


def _add_case(suite: ElementTree.Element, classname: str, trial: Trial) -> None:
    name, time = f"{trial.task} #{trial.attempt}", round(_seconds(trial), 3)
    case = ElementTree.SubElement(
        suite, "testcase", _attributes(classname=classname, name=name, time=time)
    )
    if trial.error:
        about = _attributes(type=trial.error.cause, message=trial.error.detail)
        ElementTree.SubElement(case, "error", about).text = _text(trial.error.remedy)
    elif trial.reward is None:
        score = "" if trial.score is None else f" The judge's score is {trial.score:.2f}."
        ElementTree.SubElement(case, "skipped", message=f"No check gave a reward.{score}")
    elif _outcome(trial):
        message = f"Reward {trial.reward:g}" + (", timed out" if trial.timed_out else "")
        ElementTree.SubElement(case, "failure", message=message).text = _text(trial.check_tail)


def _seconds(trial: Trial) -> float:
    return trial.total_seconds or trial.seconds or 0


def _attributes(**values: object) -> dict[str, str]:
    return {name: _text(str(value)) for name, value in values.items()}


def _text(text: str) -> str:
    return _NOT_IN_XML.sub("\ufffd", printable(text))
