"""Finds a variant's files in one arm, with what they pull in through links and `@` imports."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from fairtrial.config.hidden import Hidden, ancestors
from fairtrial.config.patterns import Pattern, relative
from fairtrial.config.source import Source
from fairtrial.errors import ConfigError
from fairtrial.files import File
from fairtrial.guards import limits
from fairtrial.repo.trees import join

IMPORT = re.compile(r"(?<![^\s(*])@((?:\\ |[^\s#`])*[^\s#`.,;:!?)*\"'])")
_CODE = re.compile(r"^ *(```|~~~).*?^ *\1|`[^`\n]+`", re.MULTILINE | re.DOTALL)
_MOST_FILES = 50_000


@dataclass
class Collector:
    """Links become the files they lead to, so that none can dangle or leave a workspace."""

    source: Source
    hidden: Hidden
    files: dict[str, File] = field(default_factory=dict)
    targets: dict[str, str] = field(default_factory=dict)
    """Where each file that was reached through a link really lies."""
    imports: dict[str, dict[str, str]] = field(default_factory=dict)
    """For each file, the path that each of its imports leads to, which may not exist."""
    _bytes: int = 0

    def matching(self, pattern: Pattern) -> list[str]:
        tree = self.source.tree
        found = pattern.among(tree.paths())
        whole = join(pattern.folder, pattern.text)
        # A link on the way hides what lies behind it from the listing.
        links = [each for each in ancestors(whole)[1:-1] if tree.link(each)]
        if links and not found:
            found = [whole]
        return [path for each in found for path in self.expand(each)]

    def expand(self, path: str, seen: Sequence[str] = ()) -> Iterator[str]:
        """The files at or under a path, by that path, but for hidden ones."""
        tree = self.source.tree
        try:
            real = tree.resolve(path)
        except ConfigError as error:
            self.source.notices.append(f"{error.cause} It is left out of the files under test.")
            return
        if real in seen or (real != path and real in ancestors(path)):
            return
        if self.hidden.covers(tree, real) or self.hidden.covers(tree, path):
            return
        for each in tree.paths(real):
            if each == real:
                yield path
            else:
                yield from self.expand(join(path, relative(each, real) or ""), (*seen, real))

    def add(self, path: str) -> None:
        """A file, and all that it imports."""
        waiting = [path]
        while waiting:
            path = waiting.pop()
            if path in self.files:
                continue
            self.files[path] = file = self.read(path)
            real = self.source.tree.resolve(path)
            if real != path:
                self.targets[path] = real
                waiting.append(real)
            if real.lower().endswith((".md", ".mdc", ".markdown")) and b"@" in file.data:
                self.imports[path] = dict(self._imports(file.text, posixpath.dirname(real)))
                waiting += filter(self.source.tree.exists, self.imports[path].values())

    def read(self, path: str) -> File:
        file = self.source.tree.read(path)
        assert file
        self._bytes += len(file.data) + limits.VARIANT_BYTES // _MOST_FILES
        if self._bytes > limits.VARIANT_BYTES:
            raise ConfigError(
                f"the files under test are over the limit of {limits.VARIANT_BYTES >> 20} MB.",
                "Name fewer in `files`.",
            )
        return file

    def folder(self, entry: str) -> dict[str, File]:
        """What `place` or `skills` names, by path below it."""
        top = self.source.find(entry)
        found = {path: self.read(path) for path in self.expand(top)}
        if not found:
            raise ConfigError(
                f"{entry} is hidden from agents: it is a config, a task's own or a run's output.",
                "Name something else.",
            )
        self.files |= {path: file for path, file in found.items() if path not in self.imports}
        return {relative(path, top) or "": file for path, file in found.items()}

    def _imports(self, text: str, folder: str) -> Iterator[tuple[str, str]]:
        tree = self.source.tree
        for written in IMPORT.findall(_CODE.sub(" ", text)):
            try:
                path = join(folder, written.replace("\\ ", " "))
                real = tree.resolve(path)
            except ConfigError:
                continue
            if self.hidden.covers(tree, real) or self.hidden.covers(tree, path):
                self.source.notices.append(f"{path} is hidden from agents, so it is not imported.")
            elif tree.listing.get(real) or not tree.exists(real):
                yield written, path
