"""The lines that differ between two sets of files."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import groupby

from fairtrial.files import File, Files
from fairtrial.records.change import Hunk


def hunks(base: Files, head: Files) -> list[Hunk]:
    """Return each run of changed lines, in the order of the paths. Line endings do not count."""
    found: list[Hunk] = []
    for path in sorted({*base, *head}):
        before, after = base.get(path), head.get(path)
        if before != after:
            found += list(_of_text(path, before, after)) or [Hunk(file=path)]
    return found


def _of_text(path: str, before: File | None, after: File | None) -> Iterator[Hunk]:
    if any(file and b"\0" in file.data for file in (before, after)):
        return
    old, new = lines_of(before), lines_of(after)
    for kind, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if kind != "equal":
            yield from _split(
                Hunk(
                    file=path,
                    base_line=start + 1,
                    line=new_start + 1,
                    removed=old[start:end],
                    added=new[new_start:new_end],
                )
            )


def _split(hunk: Hunk) -> Iterator[Hunk]:
    """Cut a reworded stretch at its unchanged lines. In a long file, difflib skips blank ones."""
    if len(hunk.removed) != len(hunk.added):
        yield hunk
        return
    places = range(len(hunk.added))
    for is_same, run in groupby(places, lambda at: hunk.removed[at] == hunk.added[at]):
        if not is_same:
            own = list(run)
            start, end = own[0], own[-1] + 1
            yield Hunk(
                file=hunk.file,
                base_line=hunk.base_line + start,
                line=hunk.line + start,
                removed=hunk.removed[start:end],
                added=hunk.added[start:end],
            )


def lines_of(file: File | None) -> list[str]:
    """Return a file's lines, as hunks number them."""
    if file is None or not file.data:
        return []
    return file.text.replace("\r\n", "\n").removesuffix("\n").split("\n")
