"""Finds a variant's files in one arm, with what they pull in through links and `@` imports."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from fairtrial.config.hidden import Hidden, ancestors
from fairtrial.config.patterns import Pattern, relative
from fairtrial.config.setup.documents import CODE
from fairtrial.config.setup.places import is_outside, is_pattern, tracked_file
from fairtrial.config.source import Source
from fairtrial.errors import ConfigError
from fairtrial.files import File
from fairtrial.guards import limits
from fairtrial.repo.trees import join

IMPORT = re.compile(r"(?<![^\s(*])@((?:\\ |[^\s#`])*[^\s#`.,;:!?)*\"'])")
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
    without: Sequence[Pattern] = ()
    unwanted: set[str] = field(default_factory=set)
    """Where the files that `without` took away really lie."""
    absent: set[str] = field(default_factory=set)
    """The submodules that were looked in, and that are not on this machine."""
    emptied: list[str] = field(default_factory=list)
    """The entries of `skills` and `plugins` that name something only in the other arm."""

    def matching(self, pattern: Pattern) -> list[str]:
        """Return the files that a pattern matches, with links followed."""
        tree = self.source.tree
        found = pattern.among(tree.paths())
        whole = join(pattern.folder, pattern.text)
        self.lacks_submodule(whole)
        self.absent.update(pattern.among(tree.absent_submodules))
        # A link on the way hides what lies behind it from the listing.
        links = [each for each in ancestors(whole)[1:-1] if tree.link(each)]
        if links and not found:
            found = [whole]
        return [path for each in found for path in self.expand(each)]

    def expand(self, path: str, seen: Sequence[str] = ()) -> Iterator[str]:
        """Yield the files at or under a path, by that path, but for hidden ones."""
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
        self.lacks_submodule(real)
        for each in tree.paths(real):
            if each == real:
                yield path
            elif real == path and tree.link(each) is None and each in tree.listing:
                if not self.hidden.covers(tree, each):
                    yield each
            else:
                yield from self.expand(join(path, relative(each, real) or ""), (*seen, real))

    def tracked(self, pattern: str) -> list[str]:
        """Return the visible files at a path or shell pattern, unless git ignores them."""
        tree = self.source.tree
        with suppress(ConfigError):
            paths = tree.glob(pattern) if is_pattern(pattern) else [join("", pattern)]
            for path in paths:
                self.lacks_submodule(tree.resolve(path))
            held = [path for path in paths if tree.holds(tree.resolve(path))]
            return [file for path in held for file in self.expand(path)]
        return []

    def is_hidden(self, path: str) -> bool:
        tree = self.source.tree
        real = tracked_file(tree, path) or path
        return self.hidden.covers(tree, path) or (real != path and self.hidden.covers(tree, real))

    def is_visible_file(self, path: str) -> bool:
        """Tell whether a path leads to a file that git does not ignore and an agent may see."""
        tree = self.source.tree
        if is_outside(path) or not tree.may_hold(path):
            return False
        return bool(tracked_file(tree, path)) and not self.is_hidden(path)

    def is_unwanted(self, path: str) -> bool:
        return path in self.unwanted or any(pattern.among([path]) for pattern in self.without)

    def lacks_submodule(self, path: str) -> bool:
        """Tell whether a path holds or lies in a submodule that is not here, and note which."""
        found = [
            each
            for each in self.source.tree.absent_submodules
            if path and (relative(path, each) is not None or relative(each, path) is not None)
        ]
        self.absent.update(found)
        return bool(found)

    def text(self, path: str) -> str | None:
        """Return the text of a visible file, without putting it under test."""
        if path in self.files:
            return self.files[path].text
        with suppress(ConfigError):
            if self.is_visible_file(path):
                file = self.source.tree.read(path, limits.CONFIG_BYTES)
                return file.text if file else None
        return None

    def admit(self, path: str) -> bool:
        """Put a file that was pointed at under test, unless `without` names it."""
        if path in self.files:
            return True
        if self.is_unwanted(path):
            return False
        self.files[path] = self.read(path)
        if (real := self.source.tree.resolve(path)) != path:
            self.targets[path] = real
            self.files.setdefault(real, self.files[path])
        return True

    def add(self, path: str) -> None:
        """Put a file under test, with all that it imports."""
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

    def require_visible(self, entry: str) -> list[str]:
        """Return the files that an entry of the config names. There must be some."""
        paths = list(self.expand(self.source.find(entry)))
        if not paths:
            raise ConfigError(
                f"{entry} is hidden from agents: it is a config, an eval, a task's own or a run's "
                "output.",
                "Name something else.",
            )
        return paths

    def folder(self, entry: str) -> dict[str, File]:
        """Put what `place` names under test, and return it by path below the entry."""
        top = self.source.find(entry)
        found = {path: self.read(path) for path in self.require_visible(entry)}
        self.files |= {path: file for path, file in found.items() if path not in self.imports}
        return {relative(path, top) or "": file for path, file in found.items()}

    def _imports(self, text: str, folder: str) -> Iterator[tuple[str, str]]:
        tree = self.source.tree
        for written in IMPORT.findall(CODE.sub(" ", text)):
            try:
                path = join(folder, written.replace("\\ ", " "))
                real = tree.resolve(path)
            except ConfigError:
                continue
            if self.hidden.covers(tree, real) or self.hidden.covers(tree, path):
                self.source.notices.append(f"{path} is hidden from agents, so it is not imported.")
            elif tree.listing.get(real) or not tree.exists(real):
                yield written, path
