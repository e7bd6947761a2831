"""A commit, a working tree or a plain folder, read the same way.

Every path is a POSIX path from the tree's root, which is "". Symbolic links in a given path are
followed, and a path that leads out of the tree raises ConfigError.
"""

import os
import posixpath
from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping
from fnmatch import fnmatchcase
from functools import cache, cached_property, partial
from pathlib import Path

from fairtrial.errors import ConfigError
from fairtrial.files import Bundle, File, Files, fingerprint
from fairtrial.guards import limits
from fairtrial.guards.paths import inside
from fairtrial.repo import contents, listings
from fairtrial.repo.git import Git
from fairtrial.repo.listings import LINK, SUBMODULE, Entry, Listing
from fairtrial.repo.remotes import fetch_commit

_MOST_LINKS = 40


class OutsideError(ConfigError):
    def __init__(self, path: str) -> None:
        super().__init__(
            f"{path} leads outside the repository.", "Move it inside, and give a relative path."
        )


class Tree:
    def __init__(self, root: Path, git: Git | None = None, commit: str | None = None) -> None:
        self.root = root
        self.git = git
        self.commit = commit
        """None for a working tree or a plain folder."""
        self._may_read_disk = commit is None
        self._others: dict[str, Tree] = {}
        self._resolved: dict[str, str] = {}
        self._exports: dict[tuple[str, frozenset[str]], tuple[Bundle, frozenset[str]]] = {}

    @classmethod
    def around(cls, directory: Path) -> "Tree":
        """Return the working tree that holds this directory, or the directory itself."""
        directory = directory.resolve()
        git = Git.around(directory)
        return cls(git.work_tree, git) if git and git.work_tree else cls(directory)

    @classmethod
    def empty(cls, root: Path) -> "Tree":
        tree = cls(root)
        tree.listing, tree._may_read_disk = {}, False
        return tree

    def at(self, ref: str) -> "Tree":
        """Return another commit of the same repository."""
        if ref not in self._others:
            commit = self._commit_of(ref)
            found = self if commit == self.commit else Tree(self.root, self.git, commit)
            self._others[ref] = self._others.setdefault(commit, found)
        return self._others[ref]

    def edited(self, files: Mapping[str, File | None]) -> "Tree":
        """Return a tree with some files replaced, or with None deleted. Nothing is written."""
        tree = Tree(self.root, self.git)
        listing = {path: entry for path, entry in self.listing.items() if path not in files}
        listing |= {p: Entry(f.mode, f.blob_id, data=f.data) for p, f in files.items() if f}
        tree.listing, tree._may_read_disk = dict(sorted(listing.items())), False
        return tree

    def path_of(self, path: Path) -> str:
        """Turn a path of this machine into a path from the root."""
        if not path.resolve().is_relative_to(self.root):
            raise OutsideError(str(path))
        return join("", path.resolve().relative_to(self.root).as_posix())

    def read(self, path: str, limit: int = limits.VARIANT_BYTES) -> File | None:
        """Read the regular file that this path leads to."""
        path = self.resolve(path)
        entry = self._under(path).get(path) if path else None
        return contents.read(self.root, path, entry, limit) if entry else None

    def link(self, path: str) -> str | None:
        """Return the target of this very path, if it is a symbolic link."""
        return self._links.get(path)

    def is_dir(self, path: str) -> bool:
        path = self.resolve(path)
        return not path or any(each != path for each in self._under(path))

    def exists(self, path: str) -> bool:
        path = self.resolve(path)
        return not path or bool(self._under(path))

    def holds(self, path: str) -> bool:
        """Tell whether this very path is listed, with no link followed."""
        return bool(self._listed(path))

    def may_hold(self, path: str) -> bool:
        """Tell quickly whether a normalised path could lead to anything that is listed."""
        if path in self.listing or path in self._folders:
            return True
        while path and path not in self._folders and path not in self._links:
            path = path.rpartition("/")[0]
        return path in self._links

    def paths(self, under: str = "") -> list[str]:
        """List the files and links at or under a path, sorted, by their paths from the root."""
        return list(self._under(self.resolve(under)))

    def glob(self, pattern: str) -> list[str]:
        """List the files and folders that match a shell pattern, in which `**` is any folders."""
        found = [""]
        for part in filter(None, join("", pattern).split("/")):
            found = [path for folder in found for path in self._matching(folder, part)]
        return sorted(set(found))

    def files(self, under: str) -> Files:
        """Read a folder's files, by their paths in it. Links within it stay links."""
        return dict(self.bundle(under))

    def bundle(self, under: str, exclude: Iterable[str] = ()) -> Bundle:
        """Return a folder, to be read on demand. `exclude` holds paths from the root."""
        return self._export(under, exclude)[0]

    def names(self, under: str, exclude: Iterable[str] = ()) -> frozenset[str]:
        """List the paths that `bundle` holds."""
        return self._export(under, exclude)[1]

    def resolve(self, path: str, on_link: Callable[[str], None] | None = None) -> str:
        """Return a path without links or `..`. `on_link` is told of each link on the way."""
        if path.startswith("/"):
            raise OutsideError(path)
        if self._listed_plainly(path):
            return path
        if on_link:
            return self._follow_links(path, on_link)
        if path not in self._resolved:
            self._resolved[path] = self._follow_links(path, None)
        return self._resolved[path]

    def _follow_links(self, path: str, on_link: Callable[[str], None] | None) -> str:
        done, ahead, links = "", path.split("/")[::-1], 0
        while ahead:
            here = join(done, ahead.pop(), shown=path)
            if (target := self.link(here)) is None:
                done = here
                continue
            if target.startswith("/"):
                raise OutsideError(f"The link {here}")
            if (links := links + 1) > _MOST_LINKS:
                raise ConfigError(f"The link {here} leads back to itself.", "Point it at a file.")
            if on_link:
                on_link(here)
            ahead += target.split("/")[::-1]
        return done

    def changed_from(self, other: "Tree") -> list[str]:
        """List the paths that were added, altered or removed."""
        paths = self.listing.keys() | other.listing.keys()
        return sorted(path for path in paths if self.differs(other, path))

    def differs(self, other: "Tree", path: str) -> bool:
        """Tell whether one file, link or absent submodule was added, altered or removed."""
        mine, theirs = self.listing.get(path), other.listing.get(path)
        if mine is None or theirs is None:
            return mine is not theirs
        return (mine.mode, self._id(path, mine)) != (theirs.mode, other._id(path, theirs))

    @cached_property
    def listing(self) -> Listing:
        if not self.git:
            return listings.of_folder(self.root)
        if self.commit:
            return listings.of_commit(self.git, self.commit)
        return listings.of_working_tree(self.git, self.root)

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(path for path, entry in self.listing.items() if entry.mode != SUBMODULE)

    @cached_property
    def absent_submodules(self) -> list[str]:
        return [path for path, entry in self.listing.items() if entry.mode == SUBMODULE]

    @cached_property
    def _links(self) -> dict[str, str]:
        links = {path: entry for path, entry in self.listing.items() if entry.mode == LINK}
        return {path: file.text for path, file in contents.stream(self.root, links, 0)}

    @cached_property
    def _folders(self) -> set[str]:
        found = {""}
        for path in self.listing:
            while (path := path.rpartition("/")[0]) not in found:
                found.add(path)
        return found

    def _listed_plainly(self, path: str) -> bool:
        """Tell whether this is a listed file or folder, and so has no link on the way to it."""
        return (path in self.listing or path in self._folders) and path not in self._links

    def _export(self, under: str, exclude: Iterable[str]) -> tuple[Bundle, frozenset[str]]:
        key = under, excluded = self.resolve(under), frozenset(exclude)
        if key not in self._exports:
            entries = self._under(under)
            for path in excluded:
                for each in self._listed(path):
                    entries.pop(each, None)
            top = posixpath.dirname(under) if under in entries else under
            start = len(top) + 1 if top else 0
            rows = [(path[start:], e.mode, self._id(path, e)) for path, e in entries.items()]
            bundle = Bundle(fingerprint(rows), partial(contents.stream, self.root, entries, start))
            self._exports[key] = bundle, frozenset(row[0] for row in rows)
        return self._exports[key]

    def _listed(self, path: str) -> list[str]:
        if not path:
            return self._sorted
        if path in self.listing:
            return [path] if self.listing[path].mode != SUBMODULE else []
        # "0" is the character after "/".
        start, end = (bisect_left(self._sorted, path + mark) for mark in "/0")
        return self._sorted[start:end]

    def _under(self, path: str) -> Listing:
        """List what is at or under a path, even if git ignores it in a working tree."""
        if listed := self._listed(path):
            return {each: self.listing[each] for each in listed}
        in_git = ".git" in path.lower().split("/")
        there = self._may_read_disk and os.path.lexists(f"{self.root}/{path}")
        if in_git or not (there and inside(self.root, path)):
            return {}
        found = listings.of_folder(self.root, path)
        return {
            each: found[each] for each in sorted(found) if each != path or found[each][0] != LINK
        }

    def _matching(self, folder: str, part: str) -> set[str]:
        if self.exists(join(folder, part)):
            return {join(folder, part)}
        if not any(sign in part for sign in "*?["):
            return set()
        real = self.resolve(folder)
        inner = [path[len(real) :].lstrip("/").split("/") for path in self._under(real)]
        if part == "**":
            return {join(folder, "/".join(p[:n])) for p in inner for n in range(len(p))}
        names = {parts[0] for parts in inner if parts[0]}
        return {join(folder, name) for name in names if fnmatchcase(name, part)}

    def _commit_of(self, ref: str) -> str:
        if not self.git:
            raise ConfigError(
                f"{self.root} is not in a git repository, so it has no commit {ref}.",
                "Run this in a clone, or leave out the ref.",
            )
        # A CI checkout has its branches only under origin/.
        if commit := self.git.commit(ref) or self.git.commit(f"origin/{ref}"):
            return commit
        fix = "Check its spelling, or fetch it."
        if self.git.shallow:
            fix = (
                "This clone is shallow: run `git fetch --unshallow`, "
                "or give actions/checkout `fetch-depth: 0`."
            )
        raise ConfigError(f"The repository has no commit, branch or tag named {ref}.", fix)

    def _id(self, path: str, entry: Entry) -> str:
        if not entry.id:
            entry = entry._replace(id=contents.read(self.root, path, entry).blob_id)
            if path in self.listing:
                self.listing[path] = entry
        return entry.id


def join(folder: str, path: str, shown: str | None = None) -> str:
    """Turn `path`, which is relative to `folder`, into a path from the root."""
    joined = posixpath.normpath(posixpath.join(folder, path))
    if joined.startswith(("/", "../")) or joined == ".." or "\0" in joined:
        raise OutsideError(shown or path)
    return "" if joined == "." else joined


@cache
def remote(url: str, ref: str | None = None) -> Tree:
    """Return a commit of another repository, by default its newest."""
    git, commit = fetch_commit(url, ref)
    return Tree(git.folder, git, commit)
