"""Takes secrets and a terminal's colour codes out of what a report shows."""

import re

from fairtrial.guards.redaction import SECRETS
from fairtrial.records.run import Run

_ANSI = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\([A-Z0-9])")


def clean_text(text: str) -> str:
    """Return a program's output as a report may show it. A colour code may split a secret."""
    return SECRETS.text(_ANSI.sub("", text))


def clean_run(run: Run) -> Run:
    """Clean every text of a run. Escaping or shortening would later hide a secret."""
    text = run.model_dump_json()
    if "\\u001b" in text:
        run = Run.model_validate(_without_ansi(run.model_dump()))
        text = run.model_dump_json()
    return run if SECRETS.text(text) == text else SECRETS.record(run)


def _without_ansi(value: object) -> object:
    match value:
        case str():
            return _ANSI.sub("", value)
        case list():
            return [_without_ansi(each) for each in value]
        case dict():
            return {_without_ansi(key): _without_ansi(each) for key, each in value.items()}
    return value
