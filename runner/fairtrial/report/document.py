"""A report's content with no format yet. All its text is plain: only a format's writer escapes."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

_FIGURE = re.compile(r"[−+<]?\$?\d.*|passed \d.*|–|not run|no score|unknown|")


@dataclass(frozen=True)
class Links:
    """Where the things lie that a report refers to."""

    charts: Mapping[str, str] = field(default_factory=dict)
    """The address of each file in charts/. A chart with none is left out, or drawn as text."""
    run: str | None = None
    artifact: str | None = None
    source: str | None = None
    """fairtrial's image, or the git URL or the path (from `.` or `/`) to build it from."""
    pushed: str | None = None
    """The pull request's own head commit, which reviewers know better than its test merge."""
    accept_label: str | None = None
    """The label with which a pull request accepts a regression as intended."""


@dataclass(frozen=True, slots=True)
class Code:
    text: str


@dataclass(frozen=True, slots=True)
class Strong:
    text: "Text"


@dataclass(frozen=True, slots=True)
class Link:
    text: str
    url: str


Text: TypeAlias = "str | Code | Strong | Link | list[Text]"
"""In a str, what stands between backticks is code."""


@dataclass(frozen=True)
class Heading:
    text: Text


@dataclass(frozen=True)
class Paragraph:
    text: Text
    small: bool = False


@dataclass(frozen=True)
class Bullets:
    items: Sequence[Text]
    limit: int | None = 10
    """How many a comment shows."""
    warning: bool = False


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[Text]]
    limit: int | None = None
    """How many rows a comment shows."""

    @classmethod
    def of(cls, rows: Sequence[Mapping[str, Text]], limit: int | None = None) -> "Table":
        """From rows with the same keys. A column that is empty throughout is left out."""
        header = [name for name in (rows[0] if rows else ()) if any(row[name] for row in rows)]
        return cls(header, [[row[name] for name in header] for row in rows], limit)

    def is_numeric(self, column: int) -> bool:
        cells = [row[column] for row in self.rows]
        return all(isinstance(cell, str) and _FIGURE.fullmatch(cell) for cell in cells)


@dataclass(frozen=True)
class Listing:
    text: str
    language: str = "text"


@dataclass(frozen=True)
class Picture:
    url: str
    description: str


Block: TypeAlias = Heading | Paragraph | Bullets | Table | Listing | Picture


@dataclass(frozen=True)
class Section:
    name: str
    blocks: Sequence[Block]
    fold: str | None = None
    """The title of a section that starts closed."""


def joined(parts: Iterable[Text], separator: str = ", ") -> list[Text]:
    pieces: list[Text] = []
    for part in parts:
        if part:
            pieces += [separator, part]
    return pieces[1:]


def names(items: Iterable[str], most: int = 3) -> list[Text]:
    """Such as "`a`, `b` and 4 more"."""
    distinct = list(dict.fromkeys(items))
    shown: list[Text] = [Code(name) for name in distinct[:most]]
    if len(distinct) > most:
        shown.append(f"{len(distinct) - most:,} more")
    return joined([joined(shown[:-1]), *shown[-1:]], " and ")


def more(items: Sequence[object], limit: int | None) -> list[str]:
    """The line, if one is needed, that stands for the items past a limit."""
    hidden = len(items) - len(items[:limit])
    return [f"… and {hidden:,} more in report.html"] if hidden else []


def spans(text: Text) -> list[str | Code | Strong | Link]:
    """Flat, with neighbouring words joined, so that no syntax can hide in a seam."""
    if isinstance(text, Code) or (isinstance(text, str) and "`" not in text):
        return [text]
    flat: list[str | Code | Strong | Link] = []
    for span in _flatten(text):
        if isinstance(span, str) and flat and isinstance(flat[-1], str):
            flat[-1] += span
        elif span:
            flat.append(span)
    return flat


def _flatten(text: Text) -> Iterator[str | Code | Strong | Link]:
    if isinstance(text, list):
        for part in text:
            yield from _flatten(part)
    elif isinstance(text, str) and text.count("`") % 2 == 0 and "``" not in text:
        for index, part in enumerate(text.split("`")):
            yield Code(part) if index % 2 else part
    else:
        yield text


def plain(text: Text) -> str:
    return "".join(span if isinstance(span, str) else _words(span) for span in spans(text))


def _words(span: Code | Strong | Link) -> str:
    return plain(span.text) if isinstance(span, Strong) else span.text
