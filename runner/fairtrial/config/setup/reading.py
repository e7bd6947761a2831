"""Follows what instructions and skills link to or name."""

import posixpath
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from fairtrial.config.setup import places
from fairtrial.config.setup.contents import is_for_contributors
from fairtrial.config.setup.documents import Mention, is_document, is_general, mentions
from fairtrial.config.setup.scripts import loaded_by
from fairtrial.config.under_test import Collector
from fairtrial.repo.trees import Tree

MOST_FURTHER_DOCUMENTS = 20
"""Guides that guides name are followed up to this many. More is a manual, and not a set-up."""


@dataclass
class Reading:
    """Adds to a collector the documents that its files name, and notes the other named files."""

    collector: Collector
    published: Collection[str]
    """The files of the variant's skills and plugins, which speak of their user's repository."""
    withheld: frozenset[str] = frozenset()
    """The places of any variant's skills and plugins. Naming one does not bring it in."""
    base: Tree | None = None
    """For the head arm: the tree that shows which files are new."""
    edges: dict[str, set[str]] = field(default_factory=dict)
    """For each file, those under test that it names."""
    brought: set[str] = field(default_factory=set)
    """Files that are under test only because they are named and new."""
    others: dict[str, str] = field(default_factory=dict)
    """Named files that are not under test, each with a file that names it."""
    broken: dict[str, set[str]] = field(default_factory=dict)
    """Links that were not followed, by the reason."""
    _instructions: set[str] = field(default_factory=set)

    def follow(self) -> None:
        """Follow the documents that the set-up names, and theirs while those stay few."""
        collector = self.collector
        level = [path for path in collector.files if is_document(path) and not is_general(path)]
        level = [path for path in level if collector.targets.get(path) not in self.published]
        self._instructions = {path for path in level if path not in self.published}
        room: int | None = None
        while level:
            named = [(path, target) for path in level for target in self._named_by(path)]
            guides = {target for _, target in named if self._is_new_guide(target)}
            if room is not None and len(guides) > room:
                guides = set()
            room = MOST_FURTHER_DOCUMENTS if room is None else room - len(guides)
            level = [path for path in sorted(guides) if collector.admit(path)]
            for path, target in named:
                self._note(path, target)

    def _is_new_guide(self, path: str) -> bool:
        return path not in self.collector.files and is_document(path) and not is_general(path)

    def _note(self, path: str, target: str) -> None:
        if target not in self.collector.files and not self._bring(target):
            self.others.setdefault(target, path)
        elif target != path:
            self.edges.setdefault(path, set()).add(target)

    def _bring(self, path: str) -> bool:
        """Take in a file if the pull request adds it, with the new files that it loads."""
        collector = self.collector
        if not self.base or places.tracked_file(self.base, path) or not collector.admit(path):
            return False
        self.brought.add(path)
        for target in loaded_by(path, collector.files[path].text, [""]):
            if target not in collector.files and collector.is_visible_file(target):
                self._note(path, target)
        return True

    def _named_by(self, path: str) -> Iterator[str]:
        """Yield the files that a document names."""
        collector = self.collector
        found = mentions(collector.files[path].text)
        starts = self._starts(path) if found else []
        for mention in found:
            for target in self._targets(path, mention, starts):
                if collector.is_hidden(target):
                    if mention.linked:
                        self._break(path, mention, "are hidden from agents")
                elif target in collector.files or not places.is_within(target, self.withheld):
                    yield target

    def _starts(self, path: str) -> list[str]:
        """Return the folders that a document's paths may start from, the likeliest first."""
        tree, real = self.collector.source.tree, self.collector.targets.get(path, path)
        folders = [
            posixpath.dirname(real),
            posixpath.dirname(path),
            places.skill_folder(tree, real),
            places.plugin_folder(tree, real) or None,
            places.project_folder(path),
        ]
        return list(dict.fromkeys(folder for folder in folders if folder is not None))

    def _targets(self, path: str, mention: Mention, starts: list[str]) -> Iterable[str]:
        tree, written = self.collector.source.tree, mention.path
        if written.startswith("/"):
            starts, written = [""], written.lstrip("/")
        elif path not in self.published or "/" in written:
            starts = [*starts, ""]
        elif not mention.linked and is_for_contributors(written):
            starts = [each for each in starts if each]  # Its user's AGENTS.md, and not ours.
            if not starts:
                return []
        candidates = [posixpath.normpath(f"{each}/{written}".lstrip("/")) for each in starts]
        inside = [each for each in candidates if not places.is_outside(each)]
        for candidate in inside:
            if not tree.may_hold(candidate):
                continue
            if places.tracked_file(tree, candidate):
                return [candidate]
            if tree.holds(candidate):
                return self._in_folder(path, candidate) if "/" in written else []
        if not inside:
            if mention.linked and posixpath.splitext(written)[1]:
                self._break(path, mention, "lie outside the repository")
        elif self._is_missed(path, mention, inside):
            self._break(path, mention, "do not exist")
        return []

    def _in_folder(self, path: str, folder: str) -> list[str]:
        """Return the files of a named folder that the pull request adds whole.

        From an older folder, bring the new documents, to which an edit may have moved a rule.
        """
        collector, base = self.collector, self.base
        tree = collector.source.tree
        if base and not base.holds(folder):
            return collector.tracked(folder)
        if base and tree.differs(base, collector.targets.get(path, path)):
            for new in tree.paths(folder):
                if new in base.listing or not self._is_new_guide(new):
                    continue
                if collector.is_visible_file(new) and not places.is_within(new, self.withheld):
                    self._note(path, new)
        return []

    def _is_missed(self, path: str, mention: Mention, candidates: list[str]) -> bool:
        """Tell whether a path that leads nowhere was meant as a file, and not as an example."""
        if self.base and any(each in self.base.listing for each in candidates):
            return True
        if mention.linked:
            return bool(posixpath.splitext(mention.path)[1]) and not mention.path.startswith("/")
        # Skills and guides are full of paths that stand for a user's files.
        if path not in self._instructions or places.skill_folder(self.collector.source.tree, path):
            return False
        return "/" in mention.path and is_document(mention.path) and "path/to" not in mention.path

    def _break(self, path: str, mention: Mention, reason: str) -> None:
        real = self.collector.targets.get(path, path)
        self.broken.setdefault(reason, set()).add(f"{mention.path} (in {real})")
