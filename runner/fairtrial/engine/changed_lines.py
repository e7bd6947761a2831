"""The rules that a pull request's changed lines point at, and the lines that point at none."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from fairtrial.config.setup.hunks import hunks, lines_of
from fairtrial.config.sources import find_source
from fairtrial.config.suite import Rule, Task, Variant
from fairtrial.files import Files
from fairtrial.records.change import Aim, Hunk

Line = tuple[str, int]
"""A path and a line's number."""

_INSTRUCTIONS = (".md", ".mdc", ".mdx", ".markdown", ".txt")
_STARTS_A_BLOCK = re.compile(r"\s*$|#{1,6} |([-*+]|\d+[.)]) ")
_SAYS_NOTHING = re.compile(r"\W*$|#{1,6} ")


@dataclass
class ChangedLines:
    base: Variant
    head: Variant
    tasks: Sequence[Task]

    def aims(self) -> Iterator[Aim]:
        """Yield an aim for each hunk that touches the sentence or item of some rule's source."""
        for hunk in self._hunks:
            removed, added = _lines(hunk)
            rules = [
                name
                for name, (before, after) in self._passages.items()
                if not (before.isdisjoint(removed) and after.isdisjoint(added))
            ]
            if rules:
                what, why = f"{hunk.file}:{hunk.line}", "The change touches their `source`."
                if len(rules) == 1:
                    why = "The change touches this rule's `source`."
                yield Aim(variant=self.head.name, what=what, why=why, rules=rules)

    def uncovered(self) -> Iterator[Hunk]:
        """Yield the changed lines of the instructions that no rule covers. Skills have evals."""
        skills = [s for v in (self.base, self.head) for s in v.outline.skills.values()]
        apart = self.head.layout.inert.union(*(skill.paths for skill in skills))
        in_base = set[Line]().union(*(before for before, _ in self._passages.values()))
        in_head = set[Line]().union(*(after for _, after in self._passages.values()))
        for hunk in self._hunks:
            if hunk.file in apart or not hunk.file.lower().endswith(_INSTRUCTIONS):
                continue
            removed, added = _lines(hunk)
            gone, new = _outside(removed, in_base), _outside(added, in_head)
            only_rewords_covered_lines = not gone and len(added) <= len(removed)
            if (gone or new) and not only_rewords_covered_lines:
                yield Hunk(
                    file=hunk.file,
                    base_line=min(gone, default=hunk.base_line),
                    line=min(new, default=hunk.line),
                    removed=list(gone.values()),
                    added=list(new.values()),
                )

    def notices(self) -> Iterator[str]:
        """Name each rule whose source the head no longer has."""
        for rule in self._rules.values():
            for words in rule.source:
                if rule.later_source and words not in rule.later_source:
                    continue
                if find_source(words, self._before) and not find_source(words, self.head.files):
                    yield (
                        f'The rule {rule.name} tests the words "{words}", which this change '
                        "removes or rewords. The base's rule still applies. Update its `source`, "
                        "or remove the rule, before you merge."
                    )

    @cached_property
    def _hunks(self) -> list[Hunk]:
        return hunks(self.base.files, self.head.files)

    @cached_property
    def _rules(self) -> dict[str, Rule]:
        return {rule.name: rule for task in self.tasks for rule in task.rules if rule.source}

    @cached_property
    def _before(self) -> Files:
        return self._changed(self.base.files)

    @cached_property
    def _passages(self) -> dict[str, tuple[set[Line], set[Line]]]:
        """The lines of each rule's instruction in the changed files, on the base and the head."""
        after = self._changed(self.head.files)
        return {
            name: (
                _passage(rule.source, self._before),
                _passage(rule.source + rule.later_source, after),
            )
            for name, rule in self._rules.items()
        }

    def _changed(self, files: Files) -> Files:
        return {hunk.file: files[hunk.file] for hunk in self._hunks if hunk.file in files}


def _passage(source: Sequence[str], files: Files) -> set[Line]:
    """Return the lines of the sentences or list items that hold a rule's source."""
    found: set[Line] = set()
    for path, first, last in (each for words in source for each in find_source(words, files)):
        lines = lines_of(files[path])
        while first > 1 and _continues(lines, first):
            first -= 1
        while last < len(lines) and _continues(lines, last + 1):
            last += 1
        found.update((path, number) for number in range(first, last + 1))
    return found


def _continues(lines: Sequence[str], number: int) -> bool:
    """Return whether a line carries on the sentence above it, or is indented under it."""
    above, line = lines[number - 2], lines[number - 1]
    if _STARTS_A_BLOCK.match(line) or _SAYS_NOTHING.match(above):
        return False
    return line[0].isspace() or not above.rstrip().endswith((".", "!", "?"))


def _lines(hunk: Hunk) -> tuple[dict[Line, str], dict[Line, str]]:
    """Return a hunk's removed and added lines, each by its place."""
    return (
        {(hunk.file, number): text for number, text in enumerate(hunk.removed, hunk.base_line)},
        {(hunk.file, number): text for number, text in enumerate(hunk.added, hunk.line)},
    )


def _outside(lines: dict[Line, str], covered: set[Line]) -> dict[int, str]:
    return {
        line[1]: text
        for line, text in lines.items()
        if line not in covered and not _SAYS_NOTHING.match(text)
    }
