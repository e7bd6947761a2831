"""A variant's `files`: gitignore-style patterns, each relative to a folder."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from fairtrial.errors import ConfigError
from fairtrial.files import spelled_tuple
from fairtrial.guards.paths import matcher
from fairtrial.repo.trees import join


@dataclass(frozen=True)
class Pattern:
    folder: str
    text: str
    any_depth: bool
    top_only: bool = False
    """Whether it counts only at a workspace's top, in whichever folder that is."""

    @classmethod
    def named(cls, entry: str, folder: str) -> "Pattern":
        """An entry of the config in `folder`. Each leading `..` moves the pattern's folder up."""
        if entry.startswith("!"):
            raise ConfigError(f"{entry} starts with `!`.", "List it under `without`.")
        parts = entry.rstrip("/").split("/")
        steps = next((n for n, part in enumerate(parts) if part not in (".", "..")), len(parts))
        whole = join(folder, entry)
        folder = join(folder, "/".join(parts[:steps]), shown=entry)
        rest = relative(whole, folder)
        if rest is None:
            return cls("", whole, False)
        return cls(folder, rest or "*", len(parts) == 1)

    @classmethod
    def default(cls, text: str) -> "Pattern":
        """What an agent reads, in whichever folder it is started."""
        return cls("", text.removeprefix("**/").strip("/"), True, text.startswith("/"))

    def among(self, paths: Iterable[str], folder: str = "") -> list[str]:
        """Those that match, of paths which are relative to `folder`."""
        prefix = folder + "/" if folder else ""
        inner = escaped(self.folder) + "/" if self.folder else ""
        return _matching(f"/{inner}{'**/' if self.any_depth else ''}", self.text, paths, prefix)

    def at_top(self, paths: Iterable[str]) -> list[str]:
        """Those that match as if their top were the pattern's folder, and no deeper."""
        return _matching("/", self.text, paths, "")


def spelled(patterns: Sequence[Pattern]) -> str:
    """Spell patterns for a fingerprint. Stored history depends on every character."""
    each = [
        f"Pattern(folder={one.folder!r}, text={one.text!r}, any_depth={one.any_depth})"
        for one in patterns
    ]
    return spelled_tuple(each)


def _matching(start: str, text: str, paths: Iterable[str], prefix: str) -> list[str]:
    # A plain search for the fixed part first keeps this fast on 50,000 files.
    fixed = max(re.split(r"[*?/]|\[.*?\]", text), key=len)
    likely = list(paths) if fixed in prefix else [path for path in paths if fixed in path]
    if not likely:
        return []
    matches = matcher([start + text, start + escaped(text)])
    return [path for path in likely if matches(prefix + path)]


def relative(path: str, folder: str) -> str | None:
    """The path from `folder`, or None if it lies elsewhere."""
    if not folder or path == folder:
        return path[len(folder) :]
    return path[len(folder) + 1 :] if path.startswith(folder + "/") else None


def escaped(path: str) -> str:
    return re.sub(r"([\\*?\[\] ])", r"\\\1", path)


def exactly(paths: Sequence[str]) -> tuple[str, ...]:
    return tuple("/" + escaped(path) for path in paths)
