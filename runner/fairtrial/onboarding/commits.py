"""Commits that could become tasks: those that change both source and tests."""

import os
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from fairtrial.agents.events import encodable
from fairtrial.config.hidden import ancestors
from fairtrial.config.inline import PROTECTED
from fairtrial.config.patterns import relative
from fairtrial.files import Files
from fairtrial.guards.paths import matcher
from fairtrial.onboarding.interface import MOST_TEXTS
from fairtrial.onboarding.messages import added_lines, request_of, shortcoming
from fairtrial.repo.git import Git

MOST_SOURCE_FILES = 15

_TESTS = (*PROTECTED, "spec/", "test.*", "tests.*", "test_*", "*_test.*", "*Test.*", "*Tests.*")
_PROSE = ("*.md", "*.rst", "docs/", "doc/", ".*", "CHANGE*", "NEWS*", "LICENSE*", "AUTHORS*")
is_test = matcher((*_TESTS, "!.github/**"))
_is_changelog = matcher(("CHANGE*", "NEWS*", "HISTORY*", "changelog*", ".changeset/*.md"))
_is_lock = matcher(("*.lock", "*-lock.*", "go.sum"))
_SIZES = (30, 100, 300)
"""The bounds, in lines, of the classes by which commits are ordered."""
_TRAILER = re.compile(r"^([\w-]+-by|Change-Id): .*\n?", re.MULTILINE | re.IGNORECASE)
_CODE_SPAN = re.compile(r"`([^`\n]{4,})`")
_TELLING_LENGTH = 12
_FEWEST_WORDS = 6


@dataclass(frozen=True)
class Commit:
    id: str
    parent: str | None
    message: str
    changed: Sequence[str]
    """By path in the folder that is mined."""
    lines: Mapping[str, int] = field(default_factory=dict, compare=False)
    """How many each of those files gains and loses."""

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]

    @property
    def name(self) -> str:
        words = re.findall(r"[a-z0-9]+", re.sub(r"\(#\d+\)", "", self.subject.lower()))
        return "-".join([*(word[:20] for word in words[:6]), self.id[:7]])

    @property
    def tests(self) -> list[str]:
        return list(filter(is_test, self.changed))

    @property
    def source(self) -> list[str]:
        return [path for path in self.changed if not matcher((*_TESTS, *_PROSE))(path)]

    @property
    def changelogs(self) -> list[str]:
        return list(filter(_is_changelog, self.changed))

    @property
    def size(self) -> int:
        """The lines of source that it changes."""
        return sum(self.lines.get(path, 0) for path in self.source if not _is_lock(path))

    @property
    def prompt(self) -> str:
        return f"Make this change to the project:\n\n{request_of(self.message)}\n"

    def unfit(self) -> str | None:
        """Why it cannot be a task, as far as its paths and message tell."""
        if not self.parent:
            return "it has no parent in this clone"
        if not self.tests:
            return "it changes no test file"
        if not self.source:
            return "it changes no source file"
        if len(self.source) > MOST_SOURCE_FILES:
            return f"it changes over {MOST_SOURCE_FILES} source files"
        if not all(map(is_unicode, (*self.tests, *self.source))):
            return "it changes a file whose name is not UTF-8"
        return shortcoming(self.message, self.size)


def is_unicode(path: str) -> bool:
    """Tell whether a file's name can be written in a task."""
    return encodable(path) == path


def small_first(commits: Iterable[Commit]) -> list[Commit]:
    """Order commits by rough size, and put terse ones last within a size.

    Otherwise they keep their order, since neighbours can share a build.
    """
    return sorted(
        commits, key=lambda each: (bisect_left(_SIZES, each.size), _is_terse(each.message))
    )


def _is_terse(message: str) -> bool:
    return len(request_of(message).split()) < _FEWEST_WORDS


def history(git: Git, folder: str, most: int, hidden: frozenset[str]) -> Iterator[Commit]:
    """Newest first, without merges."""
    output = git.run(
        *("log", "--no-merges", "--no-renames", "--no-show-signature", "--encoding=UTF-8", "-z"),
        *(f"--max-count={most}", "--numstat", "--format=%x00%x00%H %P%n%B"),
        *("HEAD", "--", f":(top,literal){folder}" if folder else ":/"),
    )
    for record in re.split(r"\0{2,}", os.fsdecode(output))[1:]:
        header, *rows = record.split("\0")
        ids, _, message = header.partition("\n")
        name, *parents = ids.split()
        lines = {}
        for *counts, path in (row.lstrip("\n").split("\t", 2) for row in rows):
            if path and hidden.isdisjoint(ancestors(path)) and (shown := relative(path, folder)):
                lines[shown] = sum(int(count) for count in counts if count != "-")
        message = _TRAILER.sub("", os.fsencode(message).decode(errors="replace")).strip()
        yield Commit(name, next(iter(parents), None), message, list(lines), lines)


def prompt_warnings(message: str, before: Files, after: Files, tests: Files) -> Iterator[str]:
    """Names that the tests use are no giveaway: an agent has to be told them."""
    said = _squeezed(message)
    known = _squeezed("\n".join(file.text for file in (*before.values(), *tests.values())))
    added = [line.strip() for file in after.values() for line in file.text.splitlines()]
    code = [line for line in added if re.search(r"[=(\[]|^return ", line) and line[0] not in "#/*"]
    written = _squeezed("\n".join(code))
    quotes = [line for line in code if len(line) >= _TELLING_LENGTH]
    quotes += [line.removeprefix("return ") for line in quotes]
    quotes += [span for span in _CODE_SPAN.findall(message) if _squeezed(span) in written]
    for quote in quotes:
        if _squeezed(quote) in said and _squeezed(quote) not in known:
            yield f"The prompt gives the answer away: it quotes `{quote[:80]}` from the solution."
            break
    if _is_terse(message):
        yield "The prompt may be too short to work from."


def grading_warnings(old_tests: Files, tests: Files, texts: int) -> Iterator[str]:
    """Say how a commit's tests may fail work that is right. They look for so many new texts."""
    added = "\n".join(added_lines(old_tests, tests))
    if texts > MOST_TEXTS or "Snapshot(" in added or any(".snap" in path for path in tests):
        yield "Its tests compare exact output, which the prompt may not give."
    if private := re.search(r"(?<!\bself)\.(_[a-z]\w*)", added):
        yield f"Its tests reach into `{private[1]}`, and so may fail work that is right."


def _squeezed(text: str) -> str:
    return "".join(text.split()).replace(";", "")
