"""Commits that could become tasks: those that change both source and tests."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fairtrial.config.hidden import ancestors
from fairtrial.config.inline import PROTECTED
from fairtrial.config.patterns import relative
from fairtrial.files import Files
from fairtrial.guards.paths import matcher
from fairtrial.repo.git import Git

MOST_SOURCE_FILES = 15

_TESTS = (*PROTECTED, "spec/", "test.*", "tests.*", "test_*", "*_test.*", "*Test.*", "*Tests.*")
_PROSE = ("*.md", "*.rst", "docs/", "doc/", ".*", "CHANGE*", "NEWS*", "LICENSE*", "AUTHORS*")
_TRAILER = re.compile(r"^([\w-]+-by|Change-Id): .*\n?", re.MULTILINE | re.IGNORECASE)
_CODE_SPAN = re.compile(r"`([^`\n]{4,})`")
_TELLING_LENGTH = 12
_FEWEST_WORDS = 4


@dataclass(frozen=True)
class Commit:
    id: str
    parent: str | None
    message: str
    changed: Sequence[str]
    """By path in the folder that is mined."""

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]

    @property
    def name(self) -> str:
        words = re.findall(r"[a-z0-9]+", re.sub(r"\(#\d+\)", "", self.subject.lower()))
        return "-".join([*(word[:20] for word in words[:6]), self.id[:7]])

    @property
    def tests(self) -> list[str]:
        return list(filter(matcher((*_TESTS, "!.github/**")), self.changed))

    @property
    def source(self) -> list[str]:
        return [path for path in self.changed if not matcher((*_TESTS, *_PROSE))(path)]

    @property
    def prompt(self) -> str:
        return f"Make this change to the project:\n\n{self.message}\n"

    def unfit(self) -> str | None:
        """Why it cannot be a task, as far as its paths tell."""
        if not self.parent:
            return "it has no parent in this clone"
        if not self.tests:
            return "it changes no test file"
        if not self.source:
            return "it changes no source file"
        if len(self.source) > MOST_SOURCE_FILES:
            return f"it changes over {MOST_SOURCE_FILES} source files"
        return None


def history(git: Git, folder: str, most: int, hidden: frozenset[str]) -> Iterator[Commit]:
    """Newest first, without merges."""
    output = git.run(
        *("log", "--no-merges", "--no-renames", "--no-show-signature", "--encoding=UTF-8", "-z"),
        *(f"--max-count={most}", "--name-only", "--format=%x00%x00%H %P%n%B"),
        *("HEAD", "--", f":(top,literal){folder}" if folder else ":/"),
    )
    for record in re.split(r"\0{2,}", os.fsdecode(output))[1:]:
        header, *paths = record.split("\0")
        ids, _, message = header.partition("\n")
        name, *parents = ids.split()
        paths = [path.removeprefix("\n") for path in paths]
        shown = (relative(path, folder) for path in paths if hidden.isdisjoint(ancestors(path)))
        message = _TRAILER.sub("", os.fsencode(message).decode(errors="replace")).strip()
        yield Commit(name, next(iter(parents), None), message, list(filter(None, shown)))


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
    if len(message.split()) < _FEWEST_WORDS:
        yield "The prompt may be too short to work from."


def _squeezed(text: str) -> str:
    return "".join(text.split()).replace(";", "")
