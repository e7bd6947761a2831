"""Lists the files of a commit, a working tree or a plain folder, without reading them."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from fairtrial.files import INSTALLED_FOLDERS
from fairtrial.guards.paths import is_contained, matcher
from fairtrial.repo.git import Git, GitError

LINK = "120000"
EXECUTABLE = "100755"
SUBMODULE = "160000"
_NEVER_SOURCE = frozenset({".git", *INSTALLED_FOLDERS})
_FETCHED_SUBMODULES = "fairtrial-submodules"
"""In the git folder: where github/commits.sh puts the commits of submodules."""


class Entry(NamedTuple):
    """An object in git, or with no `git` a file that has to be read from disk."""

    mode: str
    id: str = ""
    git: Git | None = None
    data: bytes | None = None
    """The content itself, of a file that is neither in git nor on disk."""


Listing = dict[str, Entry]


def of_commit(git: Git, commit: str) -> Listing:
    """List a commit's files, with those of each submodule whose commit is on this machine."""
    listing = {}
    for record in git.records("ls-tree", "-r", "-z", "--full-tree", commit):
        facts, _, path = record.partition("\t")
        mode, _, name = facts.split(" ")
        listing[path] = Entry(mode, name, git)
    return _with_submodules(listing, git)


def of_working_tree(git: Git, root: Path) -> Listing:
    """List what `git add -A` would commit."""
    listing = {}
    for record in git.records("ls-files", "-s", "-z"):
        facts, _, path = record.partition("\t")
        mode, name, _ = facts.split(" ")
        listing[path] = Entry(mode, name, git)
    # google-github-actions/auth leaves the job's login in the checkout.
    ignoring = ["--exclude-standard", "--exclude=gha-creds-*.json"]
    for path in git.records("ls-files", "-z", "-m", "-o", *ignoring):
        if entry := _on_disk(root / path):
            listing[path] = entry
        elif path in listing and listing[path].mode != SUBMODULE:
            del listing[path]
    for path in _submodules(listing):
        inner = _checked_out(git, path)
        if inner and inner.commit("HEAD"):
            _put_in(listing, path, of_working_tree(inner, root / path))
    return _with_submodules(listing, git)


def of_folder(root: Path, under: str = "") -> Listing:
    """List a file, or a folder without its caches and what its own .gitignore names."""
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
    """Put in the files of each submodule whose commit can be found. The others stay as they are."""
    for path in _submodules(listing):
        commit = listing[path].id
        for store in _stores(git, path, listing):
            if store.commit(commit):
                _put_in(listing, path, of_commit(store, commit))
                break
    return listing


def _submodules(listing: Listing) -> list[str]:
    return [path for path, entry in listing.items() if entry.mode == SUBMODULE]


def _put_in(listing: Listing, path: str, inner: Listing) -> None:
    del listing[path]
    listing.update((f"{path}/{name}", entry) for name, entry in inner.items())


def _checked_out(git: Git, path: str) -> Git | None:
    if git.work_tree and (git.work_tree / path / ".git").exists():
        return Git(git.work_tree / path / ".git", git.work_tree / path)
    return None


def _stores(git: Git, path: str, listing: Listing) -> Iterator[Git]:
    """Yield the repositories that may hold a submodule's commits."""
    if inner := _checked_out(git, path):
        yield inner
    for place in (_FETCHED_SUBMODULES, f"modules/{_submodule_name(git, path, listing)}"):
        if is_contained(place):
            folder = Path(os.fsdecode(git.run("rev-parse", "--git-path", place)).rstrip("\n"))
            folder = (git.work_tree or git.folder) / folder
            if (folder / "HEAD").is_file():
                # Its own settings may name a work tree that is gone.
                yield Git(folder, folder)


def _submodule_name(git: Git, path: str, listing: Listing) -> str:
    """Return the name under which git keeps a submodule, which stays the same when it is moved."""
    blob = listing.get(".gitmodules", Entry("")).id
    try:
        records = git.records("config", "-z", f"--blob={blob}", "--get-regexp", r"\.path$")
    except GitError:
        return path
    for record in records:
        key, _, value = record.partition("\n")
        if value == path:
            return key.removeprefix("submodule.").removesuffix(".path")
    return path
