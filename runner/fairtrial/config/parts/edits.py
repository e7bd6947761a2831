"""A part, and the edits to the head's files that take it away."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import attrgetter

from fairtrial.files import File, fingerprint
from fairtrial.records.change import Hunk

BOM = b"\xef\xbb\xbf"

Contents = dict[str, File | None]
"""Files by path, with None for one that is absent."""


@dataclass(frozen=True)
class Splice:
    """Puts `new` in place of `count` lines, of which the first is `line`."""

    path: str
    line: int
    count: int
    new: Sequence[bytes] = ()

    @property
    def place(self) -> tuple[int, ...]:
        return (self.line,)


@dataclass(frozen=True)
class Rewrite:
    path: str
    apply: Callable[[File | None], File | None]
    place: tuple[int, ...] = ()
    """A file's edits are made from its last place to its first, so that none moves another."""


Edit = Splice | Rewrite


@dataclass(frozen=True)
class Part:
    """What is undone or removed as one."""

    hunks: tuple[Hunk, ...]
    """How a report shows it."""
    edits: tuple[Edit, ...] = ()
    settings: Mapping[str, Hunk] = field(default_factory=dict)
    """The variant's keys that go back to the base's values, each with how a report shows it."""

    @cached_property
    def id(self) -> str:
        """What a stored trial knows it by."""
        places = [(edit.path, edit.place) for edit in self.edits]
        shown = [hunk.model_dump() for hunk in self.hunks]
        return fingerprint(shown, places, sorted(self.settings))[:10]

    @classmethod
    def of(cls, parts: Iterable["Part"]) -> "Part":
        """Join parts that must move together."""
        members = list(parts)
        return cls(
            tuple(hunk for part in members for hunk in part.hunks),
            tuple(edit for part in members for edit in part.edits),
            {key: hunk for part in members for key, hunk in part.settings.items()},
        )


def edited(files: Mapping[str, File | None], parts: Iterable[Part]) -> Contents:
    """Return the files that taking some parts away changes."""
    by_path: dict[str, list[Edit]] = defaultdict(list)
    for edit in sorted(
        (e for part in parts for e in part.edits), key=attrgetter("place"), reverse=True
    ):
        by_path[edit.path].append(edit)
    changed: Contents = {}
    for path, edits in by_path.items():
        file = files.get(path)
        if file and (splices := [edit for edit in edits if isinstance(edit, Splice)]):
            file = _spliced(file, splices)
        for edit in edits:
            file = edit.apply(file) if isinstance(edit, Rewrite) else file
        changed[path] = file
    return changed


def whole_file(path: str, content: File | None) -> Edit:
    """Return the edit that replaces or deletes a file."""
    return Rewrite(path, lambda _: content)


def saved_as(path: str, model: File) -> Edit:
    """Return the edit that gives a file another's mode, line endings and byte order mark."""

    def apply(file: File | None) -> File:
        assert file
        lines = (_ended(each, line_ending(model)) for each in lines_of(file))
        return replace(model, data=_mark(model) + b"".join(lines))

    return Rewrite(path, apply)


def form_of(file: File) -> str:
    """Say how a text file is saved."""
    facts = [f"mode {file.mode}", "CRLF" if line_ending(file) == b"\r\n" else "LF"]
    return ", ".join([*facts, "byte order mark"] if _mark(file) else facts)


def lines_of(file: File) -> list[bytes]:
    """Return a file's lines, with their endings."""
    *ended, rest = file.data.removeprefix(BOM).split(b"\n")
    return [line + b"\n" for line in ended] + ([rest] if rest else [])


def line_ending(file: File) -> bytes:
    return b"\r\n" if 2 * file.data.count(b"\r\n") > file.data.count(b"\n") else b"\n"


def is_text(file: File | None) -> bool:
    return file is not None and not file.link and b"\0" not in file.data


def _spliced(file: File, splices: Iterable[Splice]) -> File:
    lines, ending = lines_of(file), line_ending(file)
    for each in splices:
        lines[each.line - 1 : each.line - 1 + each.count] = [_ended(x, ending) for x in each.new]
    last = lines.pop() if lines else b""
    whole = [each if each.endswith(b"\n") else each + ending for each in lines]
    return replace(file, data=_mark(file) + b"".join([*whole, last]))


def _mark(file: File) -> bytes:
    return BOM if file.data.startswith(BOM) else b""


def _ended(line: bytes, ending: bytes) -> bytes:
    return line[:-1].removesuffix(b"\r") + ending if line.endswith(b"\n") else line
