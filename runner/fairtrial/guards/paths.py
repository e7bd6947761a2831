"""Keeps paths from containers, archives and pull requests inside their folder."""

import hashlib
import re
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path, PurePosixPath

_UNPORTABLE = re.compile(r'["*:<>?\\|\x00-\x1f]|%(?=[0-9A-Fa-f]{2})')
_NAME_BYTES = 255


def inside(folder: Path, relative: str) -> Path | None:
    """`folder / relative`, or None if that leads out of the folder, by `..` or by a link."""
    if not is_contained(relative):
        return None
    path = folder / relative
    return path if path.resolve().is_relative_to(folder.resolve()) else None


def is_contained(relative: str) -> bool:
    """Whether a POSIX path stays below the folder that it is relative to."""
    path = PurePosixPath(relative)
    return "\0" not in relative and not path.is_absolute() and ".." not in path.parts


def portable(relative: str) -> str:
    """Return a path that Windows and upload-artifact accept, with `%3A` for `:` and the like."""
    encoded = _UNPORTABLE.sub(lambda found: f"%{ord(found[0]):02X}", relative)
    return "/".join(map(_short_enough, encoded.split("/")))


def _short_enough(name: str) -> str:
    data = name.encode(errors="replace")
    if len(data) <= _NAME_BYTES:
        return name
    start, end = (part.decode(errors="ignore") for part in (data[:200], data[-30:]))
    return f"{start}-{hashlib.sha256(data).hexdigest()[:12]}-{end}"


def matcher(patterns: Iterable[str]) -> Callable[[str], bool]:
    """Tests relative paths against gitignore-style patterns."""
    return _matcher(tuple(patterns))


@cache
def _matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(patterns).match_file
