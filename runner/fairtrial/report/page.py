"""report.html: one file that needs no network."""

import base64
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, StrictUndefined, Template, pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from fairtrial.guards.text import one_line, printable
from fairtrial.records.trial import Trial
from fairtrial.report import hypertext, units
from fairtrial.report.document import Block, Code, Picture, Section, Table, Text, plain
from fairtrial.report.exhibits import Exhibit, exhibit
from fairtrial.report.results import Results
from fairtrial.report.rules import answer_of
from fairtrial.report.sections.findings import statement
from fairtrial.report.sections.heading import verdict

EXHIBIT_CHARACTERS = 6_000_000
"""For all prompts, transcripts, diffs and check outputs together."""
MOST_OPENED = 500
"""Trials whose files the page holds. The others link to their folders."""
MOST_RULE_RESULTS = 30_000
"""For all trials together."""


@dataclass(frozen=True)
class Contrast:
    statement: Text
    passing: Exhibit | None
    failing: Exhibit | None
    rule: str | None = None


@dataclass(frozen=True)
class Entry:
    """A row of the table of trials, and what it opens to."""

    trial: Trial
    figures: list[tuple[str, float | None]]
    folder: str
    exhibit: Exhibit | None
    rules: Table


def render(
    out: Path, results: Results, content: list[Section], pictures: Mapping[str, bytes]
) -> str:
    """`pictures` are by the address that `content` gives them."""
    style, script = _asset("report.css"), _asset("sort.js")
    return template().render(
        pictures=pictures,
        title=plain(verdict(results)),
        policy=(
            "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; "
            f"style-src {_digest(style)}; script-src {_digest(script)}"
        ),
        style=Markup(style),
        script=Markup(script),
        content=content[:-1],
        footer=content[-1],
        contrasts=_contrasts(out, results),
        trials=_entries(out, results),
        compared=results.run.kind == "comparison",
        measure=units.measure,
    )


@cache
def template() -> Template:
    """Return the page's template, which takes longer to compile than to fill."""
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, finalize=_printable
    )
    environment.filters |= {"inline": hypertext.inline, "block": _block, "diff": hypertext.diff}
    return environment.from_string(_asset("report.html"))


@pass_context
def _block(context: Context, each: Block) -> Markup:
    if isinstance(each, Picture):
        each = replace(each, url=f"data:image/png;base64,{_base64(context['pictures'][each.url])}")
    return hypertext.block(each)


def _contrasts(out: Path, results: Results) -> list[Contrast]:
    run = results.run
    findings = [(each, "") for each in run.alerts] + [(x, "Suspect: ") for x in run.suspects]
    limit = _room(2 * len(findings))
    contrasts = []
    for finding, label in findings:
        found = results.explanation(finding)
        pair = [exhibit(out, x, limit) if x else None for x in (found.passing, found.failing)]
        if any(pair):
            contrasts.append(
                Contrast([label, statement(results, finding)], pair[0], pair[1], finding.rule)
            )
    return contrasts


def _entries(out: Path, results: Results) -> list[Entry]:
    """Return every trial's row. Of very many trials, those that went worst open."""
    run = results.run
    prompts = {task.name: task.prompt for task in run.tasks}
    opened = {trial.key for trial in sorted(run.trials, key=_interest)[:MOST_OPENED]}
    limit, most_rules = _room(len(opened)), MOST_RULE_RESULTS // (len(opened) or 1)
    entries = []
    for trial in run.trials:
        shown, rules = None, Table([], [])
        if trial.key in opened:
            shown, rules = exhibit(out, trial, limit), _rule_results(trial, most_rules)
            shown = replace(shown, prompt=shown.prompt or prompts.get(trial.task, ""))
        entries.append(Entry(trial, _figures(trial), _folder(trial), shown, rules))
    return entries


def _room(exhibits: int) -> int:
    """Return the characters for each of an exhibit's four texts. Each kind of view gets half."""
    return max(1000, min(100_000, EXHIBIT_CHARACTERS // (8 * exhibits or 1)))


def _interest(trial: Trial) -> tuple[bool, bool, bool]:
    went_well = trial.reward in (1, None) and False not in trial.rules.values() and not trial.error
    return trial.reused, went_well, trial.arm == "base"


def _rule_results(trial: Trial, most: int) -> Table:
    """List a trial's answer to each rule, the broken ones first."""
    order = ["broken", "unknown", "kept", "did not come up"]
    names = sorted(trial.rules, key=lambda name: order.index(answer_of(trial, name)))
    rows: list[dict[str, Text]] = [
        {
            "Rule": Code(name),
            "Result": answer_of(trial, name),
            "Evidence": one_line(trial.rule_evidence.get(name, "")),
        }
        for name in names[:most]
    ]
    if len(names) > most:
        rest = f"{len(names) - most:,} more are in result.json"
        rows.append({"Rule": rest, "Result": "", "Evidence": ""})
    return Table.of(rows)


def _figures(trial: Trial) -> list[tuple[str, float | None]]:
    """The numeric columns of the table of trials, each with its metric."""
    return [
        ("reward", trial.reward),
        ("score", trial.score),
        ("seconds", trial.seconds),
        ("tokens", trial.usage.tokens),
        ("cost", trial.usage.cost_usd),
    ]


def _folder(trial: Trial) -> str:
    """A relative address, whatever a record says."""
    return "" if trial.reused or not trial.dir else f"./{quote(trial.dir, errors='replace')}/"


def _printable(value: object) -> object:
    return printable(value) if type(value) is str else value


def _asset(name: str) -> str:
    return (files("fairtrial.report") / "templates" / name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return f"'sha256-{_base64(hashlib.sha256(source.encode()).digest())}'"


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
