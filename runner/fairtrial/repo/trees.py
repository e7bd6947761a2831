"""A commit, a working tree or a plain folder, read the same way.

Every path is a POSIX path from the tree's root, which is "". Symbolic links in a given path are
followed, and a path that leads out of the tree raises ConfigError.
"""

import os
import posixpath
import shutil
import tempfile
import weakref
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cache, cached_property, partial
from itertools import groupby
from pathlib import Path

from fairtrial.errors import ConfigError
from fairtrial.files import Bundle, File, Files, fingerprint
from fairtrial.guards import limits
from fairtrial.guards.paths import inside
from fairtrial.repo import listings
from fairtrial.repo.git import Git, GitError
from fairtrial.repo.listings import EXECUTABLE, LINK, SUBMODULE, Entry, Listing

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
        self._exports: dict[tuple[str, frozenset[str]], tuple[Bundle, frozenset[str]]] = {}

    @classmethod
    def around(cls, directory: Path) -> "Tree":
        """The working tree that holds this directory, or the directory itself."""
        directory = directory.resolve()
        git = Git.around(directory)
        return cls(git.work_tree, git) if git and git.work_tree else cls(directory)

    @classmethod
    def empty(cls, root: Path) -> "Tree":
        tree = cls(root)
        tree.listing, tree._may_read_disk = {}, False
        return tree

    def at(self, ref: str) -> "Tree":
        """Another commit of the same repository."""
        if ref not in self._others:
            commit = self._commit_of(ref)
            found = self if commit == self.commit else Tree(self.root, self.git, commit)
            self._others[ref] = self._others.setdefault(commit, found)
        return self._others[ref]

    def path_of(self, path: Path) -> str:
        """A path of this machine, as a path from the root."""
        if not path.resolve().is_relative_to(self.root):
            raise OutsideError(str(path))
        return join("", path.resolve().relative_to(self.root).as_posix())

    def read(self, path: str, limit: int = limits.VARIANT_BYTES) -> File | None:
        """The regular file that this path leads to."""
        path = self.resolve(path)
        entry = self._under(path).get(path) if path else None
        return self._file(path, entry, limit) if entry else None

    def link(self, path: str) -> str | None:
        """The target of this very path, if it is a symbolic link."""
        entry = self.listing.get(path)
        return self._file(path, entry).text if entry and entry.mode == LINK else None

    def is_dir(self, path: str) -> bool:
        path = self.resolve(path)
        return not path or any(each != path for each in self._under(path))

    def exists(self, path: str) -> bool:
        path = self.resolve(path)
        return not path or bool(self._under(path))

    def holds(self, path: str) -> bool:
        """Whether this very path is listed, with no link followed."""
        return bool(self._listed(path))

    def paths(self, under: str = "") -> list[str]:
        """The files and links at or under a path, sorted, by their paths from the root."""
        return list(self._under(self.resolve(under)))

    def glob(self, pattern: str) -> list[str]:
        """The files and folders that match a shell pattern, in which `**` is any folders."""
        found = [""]
        for part in filter(None, join("", pattern).split("/")):
            found = [path for folder in found for path in self._matching(folder, part)]
        return sorted(set(found))

    def files(self, under: str) -> Files:
        """A folder's files, by their paths in it. Links within it stay links."""
        return dict(self.bundle(under))

    def bundle(self, under: str, exclude: Iterable[str] = ()) -> Bundle:
        """As `files`, read on demand. `exclude` holds files and folders, by path from the root."""
        return self._export(under, exclude)[0]

    def names(self, under: str, exclude: Iterable[str] = ()) -> frozenset[str]:
        """The paths that `bundle` holds."""
        return self._export(under, exclude)[1]

    def resolve(self, path: str, on_link: Callable[[str], None] | None = None) -> str:
        """Without links or `..`. `on_link` is told of each link on the way."""
        if path.startswith("/"):
            raise OutsideError(path)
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
        """The paths that were added, altered or removed."""
        mine, theirs = self.listing, other.listing
        return sorted(
            path
            for path in mine.keys() | theirs.keys()
            if (a := mine.get(path)) is None
            or (b := theirs.get(path)) is None
            or (a.mode, self._id(path, a)) != (b.mode, other._id(path, b))
        )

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
            bundle = Bundle(fingerprint(rows), partial(self._stream, entries, start))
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
        """A working tree also yields what git ignores, when that is asked for by name."""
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
            entry = entry._replace(id=self._file(path, entry).blob_id)
            if path in self.listing:
                self.listing[path] = entry
        return entry.id

    def _file(self, path: str, entry: Entry, limit: int | None = None) -> File:
        data = entry.git.blob(entry.id, limit) if entry.git else self._from_disk(path, entry, limit)
        if data is None:
            raise ConfigError(f"{path} is larger than the limit of {limit:,} bytes.", "Shorten it.")
        return File(data, entry.mode == EXECUTABLE, entry.mode == LINK)

    def _from_disk(self, path: str, entry: Entry, limit: int | None) -> bytes | None:
        file = self.root / path
        try:
            if entry.mode == LINK:
                return bytes(file.readlink())
            return None if limit and file.stat().st_size > limit else file.read_bytes()
        except OSError as error:
            raise ConfigError(
                f"{path} cannot be read: {error.strerror}.", "Make it readable, or git-ignore it."
            ) from None

    def _stream(self, entries: Listing, start: int) -> Iterator[tuple[str, File]]:
        for git, group in groupby(entries.items(), lambda item: item[1].git):
            run = list(group)
            if git and len(run) > 100:
                blobs = git.blobs([entry.id for _, entry in run])
                for (path, entry), data in zip(run, blobs, strict=True):
                    yield path[start:], File(data, entry.mode == EXECUTABLE, entry.mode == LINK)
            else:
                yield from ((path[start:], self._file(path, entry)) for path, entry in run)


def join(folder: str, path: str, shown: str | None = None) -> str:
    """`path`, which is relative to `folder`, as a path from the root."""
    joined = posixpath.normpath(posixpath.join(folder, path))
    if joined.startswith(("/", "../")) or joined == ".." or "\0" in joined:
        raise OutsideError(shown or path)
    return "" if joined == "." else joined


@cache
def remote(url: str, ref: str | None = None) -> Tree:
    """A commit of another repository, by default its newest, fetched to a temporary folder."""
    if url.startswith("-") or "::" in url.partition("/")[0] or (ref or "").startswith("-"):
        raise ConfigError(f"{url} is not a repository's URL.", "Give an https or ssh URL.")
    folder = Path(tempfile.mkdtemp(prefix="fairtrial-git-"))
    git = Git(folder)
    weakref.finalize(git, shutil.rmtree, folder, ignore_errors=True)
    git.run("init", "-q", "--bare")
    try:
        git.run("fetch", "-q", "--depth=1", "--", url, ref or "HEAD")
        ref = "FETCH_HEAD"
    except GitError:
        _fetch_everything(git, url)  # A server gives out an abbreviated commit no other way.
    commit = git.commit(ref or "HEAD")
    if not commit:
        raise ConfigError(f"{url} has no commit, branch or tag named {ref or 'HEAD'}.")
    return Tree(folder, git, commit)


def _fetch_everything(git: Git, url: str) -> None:
    try:
        git.run("fetch", "-q", "--tags", "--", url, "+refs/heads/*:refs/heads/*")
    except GitError as error:
        raise GitError(
            f"{url} cannot be fetched: {error.cause}", "Check the URL and your access to it."
        ) from None
