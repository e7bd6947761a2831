"""Which files a commit, a working tree or a plain folder holds, without reading them."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from fairtrial.guards.paths import matcher
from fairtrial.repo.git import Git

LINK = "120000"
EXECUTABLE = "100755"
SUBMODULE = "160000"
_NEVER_SOURCE = frozenset({".git", ".venv", "node_modules", "__pycache__"})


class Entry(NamedTuple):
    """An object in git, or with no `git` a file that has to be read from disk."""

    mode: str
    id: str = ""
    git: Git | None = None


Listing = dict[str, Entry]


def of_commit(git: Git, commit: str) -> Listing:
    listing = {}
    for record in git.records("ls-tree", "-r", "-z", "--full-tree", commit):
        facts, _, path = record.partition("\t")
        mode, _, name = facts.split(" ")
        listing[path] = Entry(mode, name, git)
    return _with_submodules(listing, git)


def of_working_tree(git: Git, root: Path) -> Listing:
    """What `git add -A` would commit."""
    listing = {}
    for record in git.records("ls-files", "-s", "-z"):
        facts, _, path = record.partition("\t")
        mode, name, _ = facts.split(" ")
        listing[path] = Entry(mode, name, git)
    for path in git.records("ls-files", "-z", "-m", "-o", "--exclude-standard"):
        if entry := _on_disk(root / path):
            listing[path] = entry
        elif path in listing and listing[path].mode != SUBMODULE:
            del listing[path]
    return _with_submodules(listing, git)


def of_folder(root: Path, under: str = "") -> Listing:
    """A file, or a folder without its caches and what its own .gitignore names."""
    if under and (entry := _on_disk(root / under)):
        return {under: entry}
    prefix = under + "/" if under else ""
    return {prefix + path: entry for path, entry in _walk(root / under)}


def _walk(top: Path) -> Iterator[tuple[str, Entry]]:
    rules = top / ".gitignore"
    ignored = matcher(rules.read_text(errors="replace").splitlines() if rules.is_file() else ())
    for folder, folders, files in os.walk(top):
        here = Path(folder).relative_to(top)
        folders[:] = [n for n in folders if n not in _NEVER_SOURCE and not ignored(f"{here / n}/")]
        for name in (*folders, *files):
            path = (here / name).as_posix()
            if name != ".git" and not ignored(path) and (entry := _on_disk(top / path)):
                yield path, entry


def _on_disk(path: Path) -> Entry | None:
    try:
        mode = path.lstat().st_mode
    except (OSError, ValueError):
        return None
    if stat.S_ISLNK(mode):
        return Entry(LINK)
    if stat.S_ISREG(mode):
        return Entry(EXECUTABLE if mode & stat.S_IXUSR else "100644")
    return None


def _with_submodules(listing: Listing, git: Git) -> Listing:
    """Put in the files of each submodule that is checked out. The others stay as they are."""
    for path, entry in [item for item in listing.items() if item[1].mode == SUBMODULE]:
        if git.work_tree and (git.work_tree / path / ".git").exists():
            inner = Git(git.work_tree / path / ".git", git.work_tree / path)
            if inner.commit(entry.id):
                del listing[path]
                listing |= {f"{path}/{p}": e for p, e in of_commit(inner, entry.id).items()}
    return listing
