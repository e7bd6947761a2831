"""Finds the instruction sections and skills that no rule, eval or trigger tests."""

from collections.abc import Iterator

from fairtrial.config.parts.mixing import Mixer
from fairtrial.config.parts.sections import Removable, paragraphs, removable_parts
from fairtrial.config.rules import skills_named
from fairtrial.config.sources import find_source
from fairtrial.config.suite import Suite, Variant
from fairtrial.records.parts import skill_stem
from fairtrial.records.run import Selection


def blind_spots(suite: Suite) -> list[Removable]:
    """Return each part that nothing tests for any variant that has it, in the files' order.

    Of a section that is tested in part, those are its other paragraphs and list items.
    """
    parts: dict[tuple[str, int, int], Removable] = {}
    tested: set[tuple[str, int, int]] = set()
    for name, variant in suite.variants["head"].items():
        mixer = Mixer(suite, name, Selection())
        own = [part for part in removable_parts(mixer) if part.kind != "hook"]
        covered = list(_tested(own, suite, variant, mixer))
        inner = [each for part in covered for each in _paragraphs_of(part, mixer)]
        parts |= {_place(part): part for part in (*own, *inner)}
        tested |= set(map(_place, (*covered, *_tested(inner, suite, variant, mixer))))
    return [parts[place] for place in sorted(parts.keys() - tested)]


def _place(part: Removable) -> tuple[str, int, int]:
    return part.file, part.line, part.last_line


def _paragraphs_of(part: Removable, mixer: Mixer) -> list[Removable]:
    file = mixer.files.get(part.file)
    found = paragraphs(part.file, file) if file and part.kind == "section" else []
    return [each for each in found if part.line <= each.line <= part.last_line]


def _tested(
    parts: list[Removable], suite: Suite, variant: Variant, mixer: Mixer
) -> Iterator[Removable]:
    tasks = [
        task
        for task in suite.tasks
        if not task.quarantined and (variant.tasks is None or task.name in variant.tasks)
    ]
    rules = [rule for task in tasks for rule in task.rules]
    names = [name for rule in rules for name in rule.skills]
    names += [name for task in tasks for _, name in skills_named(task.expect)]
    skills = {skill_stem(name) for name in (*names, *(task.skill or "" for task in tasks))}
    files = {path: file for path, file in mixer.files.items() if file}
    sources = {words for rule in rules for words in rule.source}
    places = [place for words in sources for place in find_source(words, files)]
    for part in parts:
        if part.kind == "skill":
            folder = part.file.removesuffix(part.file.rpartition("/")[2])
            if part.name in skills or any(path.startswith(folder) for path, _, _ in places):
                yield part
        elif any(
            path == part.file and first <= part.last_line and last >= part.line
            for path, first, last in places
        ):
            yield part
