"""Keeps the files under test from the judge: they are what differs between the arms."""

import re
from collections.abc import Iterable
from itertools import pairwise

from fairtrial.agents.registry import AGENTS
from fairtrial.config.suite import Variant
from fairtrial.files import Files
from fairtrial.guards.redaction import SECRETS
from fairtrial.records.trace import Trace
from fairtrial.records.trial import TrialConfig

OWN = "[its own instructions]"
WORKSPACE_FILES = "workspace_files"
"""The key under which a trial's config.json lists where the files under test lay."""
OUTPUT_TAIL = 300
"""How much of a command's output the judge is shown."""
SHORTEST_TELLING_LINE = 12

_PATH = re.compile(r"[\w./~@+-]+")
_BEFORE_A_FOUND_LINE = re.compile(r"^(?:[^\s:]+[:-])?(?:\s*\d+[:\t-])?")
"""What grep or `cat -n` puts before a line."""


class SetupNames:
    """Hides the paths of any CLI's own files, and of one trial's files under test."""

    def __init__(self, config: TrialConfig | None = None) -> None:
        variant = config.variant if config else {}
        self._names = {name.strip("/") for agent in AGENTS.values() for name in agent.reads}
        self._names.add("SKILL.md")
        self._paths = set(_texts(variant.get(WORKSPACE_FILES, variant.get("files"))))

    def hide(self, text: str) -> str:
        """Return a text with each such path replaced."""
        for path in self._paths:
            if not _PATH.fullmatch(path):
                text = text.replace(path, OWN)
        return _PATH.sub(lambda word: OWN if self._is_setup(word[0]) else word[0], text)

    def _is_setup(self, word: str) -> bool:
        parts = word.rstrip(".").lstrip("@").split("/")[-40:]
        endings = ("/".join(parts[start:]) for start in range(len(parts)))
        pairs = map("/".join, pairwise(parts))
        return not (self._names.isdisjoint([*parts, *pairs]) and self._paths.isdisjoint(endings))


def _texts(value: object) -> list[str]:
    """Return the texts in a list or a table's keys. An imported trial may hold anything."""
    if not isinstance(value, list | dict):
        return []
    return [each for each in value if isinstance(each, str) and each]


def mark_setup_text(trace: Trace, variant: Variant, laid: Files) -> None:
    """Mark each call whose output ends in text of a file under test, however it got there."""
    calls = [call for call in trace.calls if call.output]
    if not calls:
        return
    settings = variant.settings
    lines = _telling_lines([laid, *settings.skills.values(), *settings.plugins.values()])
    for call in calls:
        for line in call.output.strip().splitlines()[-OUTPUT_TAIL:]:
            forms = (line, line.lstrip("+-"), _BEFORE_A_FOUND_LINE.sub("", line))
            call.shows_setup = call.shows_setup or any(form.strip() in lines for form in forms)


def _telling_lines(folders: Iterable[Files]) -> set[str]:
    texts = (SECRETS.text(file.text) for files in folders for file in files.values())
    lines = (line.strip() for text in texts if "\0" not in text for line in text.splitlines())
    return {line for line in lines if len(line) >= SHORTEST_TELLING_LINE and " " in line}
