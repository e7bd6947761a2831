"""The parts of a change to some files, each of which can be undone while the others stay."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from fairtrial.agents.skills import MANIFEST
from fairtrial.config.hidden import ancestors
from fairtrial.config.parts import edits
from fairtrial.config.parts.edits import Contents, Part
from fairtrial.config.parts.syntax import can_break, is_sound
from fairtrial.config.setup.hunks import hunks
from fairtrial.files import File
from fairtrial.records.change import Hunk

_RENAME_LIKENESS = 0.5
"""The share of their lines that a deleted and an added file must have in common, as for git."""


def parts_of_change(base: Contents, head: Contents, settings: Sequence[Part] = ()) -> list[Part]:
    """Return the hunks, files and settings that differ, with those joined that need each other."""
    parts = list(settings)
    moved: dict[str, int] = {}
    """The part of each file that only one arm has."""
    for path in sorted(base):
        before, after = base[path], head[path]
        if before is None or after is None:
            moved[path] = len(parts)
        parts += _of_file(path, before, after)
    links = [*_in_one_skill(moved), *_renames(base, head, moved), *_mentions(parts, head, moved)]
    return _joined(parts, links)


def _of_file(path: str, before: File | None, after: File | None) -> list[Part]:
    found = hunks({path: before} if before else {}, {path: after} if after else {})
    whole = Part(tuple(found), (edits.whole_file(path, before),))
    if not (before and after and edits.is_text(before) and edits.is_text(after)):
        return [whole]
    old = edits.lines_of(before)
    parts = []
    for hunk in found:
        if hunk.removed or hunk.added:
            restored = old[hunk.base_line - 1 :][: len(hunk.removed)]
            undo = edits.Splice(path, hunk.line, len(hunk.added), restored)
            parts.append(Part((hunk,), (undo,)))
    parts = _soundly_grouped(path, parts, before, after)
    was, now = edits.form_of(before), edits.form_of(after)
    if was != now:
        shown = Hunk(file=path, removed=[f"({was})"], added=[f"({now})"])
        parts.append(Part((shown,), (edits.saved_as(path, before),)))
    return parts or [whole]


def _soundly_grouped(path: str, parts: list[Part], before: File, after: File) -> list[Part]:
    """Cut a file's hunks only where those on either side can be undone without the others."""
    if not can_break(path, before, after):
        return parts

    def can_undo(some: list[Part]) -> bool:
        mix = edits.edited({path: after}, some)[path]
        return mix is not None and is_sound(path, mix, before, after)

    groups, start = [], 0
    for end in range(1, len(parts) + 1):
        own, others = parts[start:end], [*parts[:start], *parts[end:]]
        if end == len(parts) or (can_undo(own) and can_undo(others)):
            groups.append(Part.of(own))
            start = end
    return groups


def _in_one_skill(moved: dict[str, int]) -> Iterator[tuple[int, int]]:
    """Link the files of a skill that is added or deleted."""
    for path, part in moved.items():
        for folder in ancestors(path)[1:-1]:
            if (manifest := f"{folder}/{MANIFEST}") in moved:
                yield part, moved[manifest]


def _renames(base: Contents, head: Contents, moved: dict[str, int]) -> Iterator[tuple[int, int]]:
    """Link each deleted file with the added one that is most like it."""
    gone = {path: {*edits.lines_of(file)} for path in moved if (file := base[path])}
    added = {path: {*edits.lines_of(file)} for path in moved if (file := head[path])}
    for path, lines in gone.items():
        likeness = {
            other: len(lines & theirs) / max(len(lines), len(theirs), 1)
            for other, theirs in added.items()
        }
        likest = max(likeness, key=likeness.__getitem__, default=None)
        if likest and likeness[likest] >= _RENAME_LIKENESS:
            yield moved[path], moved[likest]
            del added[likest]


def _mentions(
    parts: list[Part], head: Contents, moved: dict[str, int]
) -> Iterator[tuple[int, int]]:
    """Link a file that only one arm has with the changed lines of that arm that name it."""
    texts = {
        side: ["\n".join(line for h in part.hunks for line in getattr(h, side)) for part in parts]
        for side in ("added", "removed")
    }
    for path, own in moved.items():
        folder, name = posixpath.split(path)
        words = folder if name == MANIFEST and folder else name
        for other, text in enumerate(texts["added" if head[path] else "removed"]):
            if words in text and re.search(rf"(?<![\w.-]){re.escape(words)}(?![\w-])", text):
                yield own, other


def _joined(parts: list[Part], links: list[tuple[int, int]]) -> list[Part]:
    groups = [{number} for number in range(len(parts))]
    for one, other in links:
        if groups[one] is not groups[other]:
            both = groups[one] | groups[other]
            for number in both:
                groups[number] = both
    firsts = (group for number, group in enumerate(groups) if number == min(group))
    return [Part.of(parts[number] for number in sorted(group)) for group in firsts]
