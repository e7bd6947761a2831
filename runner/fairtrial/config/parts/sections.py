"""The parts of a set-up that can be removed: sections of the instructions, skills and hooks."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import pairwise

from fairtrial.agents.pointers import FRONT_MATTER, front_matter
from fairtrial.agents.skills import MANIFEST
from fairtrial.config.parts import edits
from fairtrial.config.parts.edits import Part
from fairtrial.config.parts.hooks import Hook, hooks_in
from fairtrial.config.parts.mixing import Mixer
from fairtrial.config.setup.documents import is_document
from fairtrial.config.setup.published import skills_among
from fairtrial.config.spelling import suggestion
from fairtrial.errors import ConfigError
from fairtrial.files import File
from fairtrial.guards.redaction import SECRETS
from fairtrial.guards.text import one_line
from fairtrial.records.change import Hunk
from fairtrial.records.searches import SetUpKind
from fairtrial.records.units import estimated_tokens

_HEADING = re.compile(r" {0,3}#{1,6}(?:\s+|$)")
_UNDERLINE = re.compile(r" {0,3}(=+|-{2,})\s*$")
_FENCE = re.compile(r"\s*(`{3,}|~{3,})")
_ITEM = re.compile(r"([-*+]|\d+[.)])\s")
_MARKER = re.compile(r"^\s*(#+|[-*+])\s+")
_ON_DEMAND = re.compile(r"(^|/)\.\w+/(commands?|agents?|prompts|output-styles|hooks)/")
_LONGEST_NAME = 60


@dataclass(frozen=True)
class Removable:
    kind: SetUpKind
    name: str
    file: str
    line: int
    last_line: int
    tokens: int | None
    """About how many it adds to every request. A hook's output is not known."""
    part: Part
    known_as: frozenset[str] = frozenset()
    """For a skill, the names that a trace may give it."""
    under: tuple[str, ...] = ()
    """For a section, the headings that it lies under."""
    hook: tuple[str, str] | None = None
    """For a hook, its event and its matcher."""


def removable_parts(mixer: Mixer) -> list[Removable]:
    """Return a variant's sections, skills and hooks, in the order of their files."""
    files = {path: file for path, file in mixer.files.items() if file and not file.link}
    skills = {each.folder: each.paths for each in skills_among(list(files))}
    if mixer.head.layout.packages.get("") == "skill" and MANIFEST in files:
        skills[""] = (MANIFEST,)  # The repository is the skill, and stays.
    found = [_skill(folder, paths, files) for folder, paths in skills.items()]
    in_skills = {path for paths in skills.values() for path in paths}
    for path in _instructions(mixer):
        if path in files and path not in in_skills and edits.is_text(files[path]):
            found += _sections(path, files[path])
    for path in files.keys() - in_skills:
        found += (_hook(path, each) for each in hooks_in(path, files[path]))
    return sorted(found, key=lambda each: (each.file, each.line))


def named(parts: Sequence[Removable], wanted: Sequence[str]) -> list[Removable]:
    """Return the parts that are asked for by name, file, folder, `file:line`, kind or pattern."""
    return [each for each in parts if not wanted or any(_is_meant(each, w) for w in wanted)]


def require_known(parts: Sequence[Removable], wanted: Sequence[str]) -> None:
    """Raise ConfigError if there is no part, or a name means none."""
    if not parts:
        raise ConfigError(
            "The set-up has no instructions, skills or hooks to remove.",
            "`fairtrial list variants` shows the variants; name their files under `files`.",
        )
    for each in wanted:
        if not named(parts, [each]):
            known = dict.fromkeys([*(p.name for p in parts), *(p.file for p in parts)])
            raise ConfigError(
                f"No section, skill or hook is named {each}.", suggestion(each, known)
            )


def _is_meant(part: Removable, wanted: str) -> bool:
    path, _, line = wanted.removeprefix("./").rpartition(":")
    if line.isdecimal() and path == part.file:
        return part.line <= int(line) <= part.last_line
    wanted = wanted.removeprefix("./").lstrip("# ").rstrip("/").casefold()
    event = part.name.partition(":")[0] if part.kind == "hook" else part.name
    spellings = part.name, *part.under, event, part.file, f"{part.kind}s"
    names = [each.casefold() for each in spellings]
    is_inside = part.file.casefold().startswith(f"{wanted}/")
    return is_inside or any(each == wanted or fnmatchcase(each, wanted) for each in names)


def _instructions(mixer: Mixer) -> list[str]:
    """List the documents that an agent starts with, and what they import."""
    variant, layout = mixer.head, mixer.head.layout
    placed = list(variant.placed.values())
    paths = [*layout.all_matched, *(path for path, file in variant.files.items() if file in placed)]
    paths = [path for path in paths if not (_ON_DEMAND.search(path) or path in layout.inert)]
    for path in paths:  # The list grows as the loop runs.
        paths += [each for each in layout.imports.get(path, {}).values() if each not in paths]
    return list(dict.fromkeys(filter(is_document, map(mixer.real_path, paths))))


def _skill(folder: str, paths: Sequence[str], files: dict[str, File]) -> Removable:
    """Return a skill. It costs its name and description, since the rest is read only on use."""
    manifest = posixpath.join(folder, MANIFEST).lower()
    path = next(each for each in paths if each.lower() == manifest)
    fields = front_matter(files[path].text)
    own_name = fields.text("name") or posixpath.basename(folder)
    name = posixpath.basename(folder) or own_name
    tokens = estimated_tokens(f"{own_name}: {fields.text('description')}")
    part = Part((Hunk(file=path),), tuple(edits.whole_file(each, None) for each in paths))
    last_line = len(edits.lines_of(files[path]))
    known_as = frozenset({name, own_name})
    return Removable("skill", _shown(name), path, 1, last_line, tokens, part, known_as)


def _hook(path: str, hook: Hook) -> Removable:
    name, line = f"{hook.event}: {hook.action}", hook.line
    part = Part((Hunk(file=path, line=line, removed=[name]),), (hook.removal,))
    when = hook.event, hook.matcher
    return Removable("hook", _shown(name), path, line, line, None, part, hook=when)


def _shown(name: str) -> str:
    return one_line(SECRETS.text(name), _LONGEST_NAME)


def paragraphs(path: str, file: File) -> list[Removable]:
    """Return each paragraph and list item of an instruction file."""
    return list(_sections(path, file, by_heading=False))


def _sections(path: str, file: File, *, by_heading: bool = True) -> Iterator[Removable]:
    """Yield each heading with the text under it, or with no headings each paragraph and item."""
    text = file.text.replace("\r\n", "\n")
    lines = text.removesuffix("\n").split("\n")
    first = found[0].count("\n") + 1 if (found := FRONT_MATTER.match(text)) else 0
    prose = list(_outside_fences(lines, first))
    starts = [at for at in prose if _heading_length(lines, at, first)]
    if not (starts and by_heading):
        starts += [
            at
            for at in prose
            if lines[at][:1].strip() and (not lines[at - 1].strip() or _ITEM.match(lines[at]))
        ]
    above: dict[int, str] = {}
    """The headings that are still open, by their levels."""
    for start, end in pairwise(sorted({first, *starts, max(len(lines), first)})):
        own, heading = lines[start:end], _heading_length(lines, start, first)
        name = _shown(_MARKER.sub("", next(filter(str.strip, own), "")))
        if heading:
            level = _level(lines[start : start + heading])
            above = {n: title for n, title in above.items() if n < level} | {level: name}
        if "".join(own[heading:]).strip():
            shown = Hunk(file=path, line=start + 1, removed=own)
            part = Part((shown,), (edits.Splice(path, start + 1, len(own)),))
            tokens, under = estimated_tokens("\n".join(own)), tuple(above.values())
            yield Removable("section", name, path, start + 1, end, tokens, part, under=under)


def _level(heading: Sequence[str]) -> int:
    if len(heading) == 1:
        return len(heading[0].split()[0])
    return 1 if "=" in heading[1] else 2


def _heading_length(lines: Sequence[str], at: int, first: int) -> int:
    """Return how many lines a heading that starts here has, or 0."""
    if _HEADING.match(lines[at]):
        return 1
    stands_alone = lines[at].strip() and (at == first or not lines[at - 1].strip())
    is_underlined = at + 1 < len(lines) and _UNDERLINE.match(lines[at + 1])
    return 2 if stands_alone and is_underlined and not _ITEM.match(lines[at]) else 0


def _outside_fences(lines: Sequence[str], first: int) -> Iterator[int]:
    fence = ""
    for at in range(first, len(lines)):
        mark = found[1] if (found := _FENCE.match(lines[at])) else ""
        if fence:
            fence = "" if mark.startswith(fence) else fence
        elif not (fence := mark):
            yield at
