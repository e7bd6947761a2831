"""Finds the instruction sections and skills that no rule, eval or trigger tests."""

from collections.abc import Iterator

from fairtrial.config.parts.mixing import Mixer
from fairtrial.config.parts.sections import Removable, removable_parts
from fairtrial.config.rules import skills_named
from fairtrial.config.sources import find_source
from fairtrial.config.suite import Suite, Variant
from fairtrial.records.parts import skill_stem
from fairtrial.records.run import Selection


def blind_spots(suite: Suite) -> list[Removable]:
    """Return each part that nothing tests for any variant that has it, in the files' order."""
    parts: dict[tuple[str, int], Removable] = {}
    tested = set()
    for name, variant in suite.variants["head"].items():
        mixer = Mixer(suite, name, Selection())
        own = [part for part in removable_parts(mixer) if part.kind != "hook"]
        parts |= {(part.file, part.line): part for part in own}
        tested |= {(part.file, part.line) for part in _tested(own, suite, variant, mixer)}
    return [parts[place] for place in sorted(parts.keys() - tested)]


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
