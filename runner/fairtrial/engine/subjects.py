"""What an ablation knows of its parts before any trial: their rules, and when each can act."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from fairtrial.agents.pointers import front_matter
from fairtrial.agents.registry import CLIS
from fairtrial.config.parts.mixing import Mixer
from fairtrial.config.parts.sections import Removable, removable_parts
from fairtrial.config.setup.documents import is_document
from fairtrial.config.setup.parts import reached
from fairtrial.config.sources import find_source
from fairtrial.config.suite import Task
from fairtrial.context.setup import Setup
from fairtrial.files import File
from fairtrial.records.metrics import RULE
from fairtrial.search.subjects import Subject

_CONDITIONS = {"paths", "applyTo", "globs"}
"""The keys with which front matter ties instructions to some files."""
_IN_EVERY_SESSION = re.compile(
    r"Session(Start|End)|UserPromptSubmit(ted)?|(Agent)?Stop|(Before|After)(Agent|Model)", re.I
)
_AROUND_A_TOOL = re.compile(r"(Pre|Post)ToolUse|(Before|After)Tool", re.I)


def parts_to_study(mixer: Mixer, tasks: Sequence[Task]) -> list[Removable]:
    """Return a variant's parts. A section that may not be loaded has no tokens per request."""
    loaded = _always_loaded(mixer, tasks)
    return [
        part if part.kind != "section" or part.file in loaded else replace(part, tokens=None)
        for part in removable_parts(mixer)
    ]


def subject_of(part: Removable, rules: Sequence[str]) -> Subject:
    """Return what has to happen in a trial for a part to have been met."""
    subject = Subject(frozenset(RULE + rule for rule in rules), part.known_as)
    if part.kind == "section":
        return replace(subject, may_not_load=part.tokens is None)
    if part.hook is None:
        return subject
    event, matcher = part.hook
    is_general = matcher in ("", "*")
    if _AROUND_A_TOOL.fullmatch(event):
        return replace(subject, tools=".*" if is_general else matcher)
    runs = _IN_EVERY_SESSION.fullmatch(event) and (is_general or "startup" in matcher)
    return replace(subject, may_not_load=not runs)


def rules_by_part(
    parts: Sequence[Removable], mixer: Mixer, tasks: Sequence[Task]
) -> list[list[str]]:
    """Return for each part the rules whose `source` lies in it, or in a file that it imports."""
    sources = {(r.name, words) for task in tasks for r in task.rules for words in r.source}
    places = [(name, *at) for name, words in sources for at in find_source(words, mixer.head.files)]
    imports, found = _imports(mixer), []
    for part in parts:
        imported = reached(_imported_by(part, mixer), imports)
        names = {
            name
            for name, path, first, last in places
            if mixer.real_path(path) in imported
            or (path == part.file and first <= part.last_line and last >= part.line)
        }
        found.append(sorted(names))
    return found


def _imported_by(part: Removable, mixer: Mixer) -> Iterator[str]:
    text = "\n".join(line for hunk in part.part.hunks for line in hunk.removed)
    for path, targets in mixer.head.layout.imports.items():
        if mixer.real_path(path) == part.file:
            yield from (mixer.real_path(to) for name, to in targets.items() if f"@{name}" in text)


def _imports(mixer: Mixer) -> dict[str, list[str]]:
    return {
        mixer.real_path(path): [mixer.real_path(each) for each in targets.values()]
        for path, targets in mixer.head.layout.imports.items()
    }


def _always_loaded(mixer: Mixer, tasks: Sequence[Task]) -> set[str]:
    """Return the documents that the agent starts with on some task, with their imports."""
    if mixer.head.settings.agent not in CLIS:  # Nothing is known of what a command reads.
        return {path for path, file in mixer.files.items() if file and not _is_scoped(file)}
    setups = (Setup(mixer.head, task) for task in tasks)
    first = {setup.origin(path) for setup in setups for path in _loaded_at_the_start(setup)}
    return reached(map(mixer.real_path, first), _imports(mixer))


def _loaded_at_the_start(setup: Setup) -> Iterator[str]:
    """Of the instruction files at the top, a CLI may load only the one that it prefers."""
    others = sorted(setup.instructions, key=lambda name: ".override." not in name)[1:]
    for path, file in setup.files.items():
        is_nested = "/" in path and not path.startswith(".")
        if is_document(path) and not (is_nested or path in others or _is_scoped(file)):
            yield path


def _is_scoped(file: File) -> bool:
    return not _CONDITIONS.isdisjoint(front_matter(file.text).raw)
