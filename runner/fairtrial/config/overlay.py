"""Where a variant's files land in one task's workspace.

A file inside the workspace keeps its place. One above it, or in another repository, goes to the
workspace's top, which is where the agent looks. In full:

- A file that `files` names outside the workspace lands at the top, by its path from the config. If
  the config lies in a subfolder of the workspace, the file is also in its own place.
- A file that the CLI reads by default lands at the top if it lies above the workspace. If the
  workspace is another repository's or a Harbor task's, that goes for the config's folder and those
  above it. In any other folder it is not under test.
- What a file at the top runs or names lands at the same path from the top, but a document does not
  replace the workspace's own.
- An import from outside the workspace lands where it points. If that place is taken or outside, it
  lands in .imported/, and the import is rewritten.
- Instruction files that meet at the top are joined, outermost first. Of other files, the one that
  `files` names prevails, or by default the workspace's own.
"""

import posixpath
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from fairtrial.config.hidden import ancestors
from fairtrial.config.patterns import Pattern, exactly, relative
from fairtrial.config.setup.documents import is_document
from fairtrial.config.setup.places import is_within
from fairtrial.config.suite import FROM_CONFIG, Layout, Overlay, Task, Variant
from fairtrial.config.under_test import IMPORT
from fairtrial.files import Bundle, File, fingerprint

_IMPORTED = ".imported"


def overlay(variant: Variant, task: Task) -> Overlay:
    """Return what a variant changes in a task's workspace."""
    key = task.folder, task.paths
    if key not in variant.overlays:
        variant.overlays[key] = _overlay(variant, task)
    return variant.overlays[key]


def set_overlay(variant: Variant, task: Task, wanted: Overlay) -> None:
    """Decide what a variant that was made for one task changes in its workspace."""
    variant.overlays[task.folder, task.paths] = wanted


def _overlay(variant: Variant, task: Task) -> Overlay:
    placing = _Placing(variant, task)
    files = placing.files | dict(variant.placed)
    in_the_way = {folder for path in variant.placed for folder in ancestors(path)[1:-1]}
    removed = sorted(placing.removed | (in_the_way & task.paths))
    withheld = _withheld(task.paths, task.folder, variant.layout.withheld)
    everything = withheld.union(removed)
    return Overlay(
        files=files,
        replaces=exactly(sorted(everything)),
        fingerprint=fingerprint(
            variant.layout.settings or variant.fingerprint,
            Bundle.of(files).digest,
            [path for path in removed if path not in files],
        ),
        removed=everything,
        guides=frozenset(placing.guides - withheld - variant.placed.keys()),
    )


@lru_cache(maxsize=256)
def _withheld(paths: frozenset[str], folder: str | None, places: frozenset[str]) -> frozenset[str]:
    """Return the workspace's own copies of skills and plugins, which no variant keeps."""
    if folder is None or not places:
        return frozenset()
    inside = frozenset(filter(None, (relative(place, folder) for place in places)))
    return frozenset(path for path in paths if is_within(path, inside))


def tops(layout: Layout, folder: str | None) -> Iterator[tuple[str, Pattern]]:
    """Yield the folders whose files go to the top of a workspace, outermost first."""
    if layout.named:
        yield from ((each.folder, each) for each in layout.patterns if each.folder != folder)
        return
    if not layout.lifts and folder != layout.folder:
        return
    above = ancestors(layout.folder) if folder is None else ancestors(folder)[:-1]
    yield from ((top, pattern) for top in above for pattern in layout.patterns)


def landings(layout: Layout, folder: str | None) -> Iterator[tuple[str, str]]:
    """Yield each matched file with its path in a workspace. Where two meet, the later prevails."""
    inside = {} if folder is None else {path: relative(path, folder) for path in layout.matched}
    in_place = [(path, there) for path, there in inside.items() if there]
    for pattern in layout.patterns:
        if pattern.top_only:
            theres = [there for _, there in in_place]
            deeper = set(pattern.among(theres)) - set(pattern.at_top(theres))
            deeper -= {
                p for each in layout.patterns if not each.top_only for p in each.among(deeper)
            }
            in_place = [(path, there) for path, there in in_place if there not in deeper]
    lifted = []
    for top, pattern in tops(layout, folder):
        below = {there: path for path in layout.matched if (there := relative(path, top))}
        around = folder is not None and top in ancestors(folder)
        for there in pattern.at_top(below):
            if not (around and inside[below[there]]):
                lifted.append((below[there], there))
    yield from dict.fromkeys([*in_place, *lifted] if layout.named else [*lifted, *in_place])


@lru_cache(maxsize=256)
def _replaced(
    paths: frozenset[str],
    folder: str | None,
    anywhere: tuple[Pattern, ...],
    on_top: frozenset[Pattern],
) -> list[str]:
    """Return the workspace's own files that give way. Many tasks share one large workspace."""
    found = [path for pattern in on_top for path in pattern.at_top(paths)]
    if folder is not None:
        for pattern in anywhere:
            found += pattern.at_top(paths) if pattern.top_only else pattern.among(paths, folder)
    return found


class _Placing:
    def __init__(self, variant: Variant, task: Task) -> None:
        self._source = variant.files
        self._layout = layout = variant.layout
        self._folder = task.folder
        self._own = task.paths
        self._placed: dict[str, list[str]] = {}
        self._written: list[tuple[str, str]] = []
        layouts = (layout, *layout.also)
        on_top = [pattern for each in layouts for _, pattern in tops(each, task.folder)]
        on_top += [pattern for pattern in layout.without if pattern.folder != task.folder]
        anywhere = (*(pattern for each in layouts for pattern in each.patterns), *layout.without)
        self.removed = set(_replaced(task.paths, task.folder, anywhere, frozenset(on_top)))
        self.files: dict[str, File] = {}
        self.guides: set[str] = set()

        for path, there in dict.fromkeys(
            p for each in layouts for p in landings(each, task.folder)
        ):
            self._placed.setdefault(there, []).append(path)
        for there, paths in list(self._placed.items()):
            self._write(there, paths)
        for path in layout.published:
            if there := self._inside(path):
                self._bring(path, there)
        self._bring_named_by_config()
        for path, there in self._written:  # The list grows as the loop runs.
            self._bring_pointed_at(path, there)
        gone = self._own.intersection(map(self._inside, layout.gone))
        self.guides.update(filter(is_document, gone - self.removed))
        self.removed.update(gone)

    def _inside(self, path: str) -> str:
        return "" if self._folder is None else relative(path, self._folder) or ""

    def _gives_way(self, paths: list[str]) -> bool:
        """Tell whether the workspace loses whatever files or links it has at these paths."""
        withheld = _withheld(self._own, self._folder, self._layout.withheld)
        return all(each in self.removed or each in withheld for each in paths if each in self._own)

    def _write(self, there: str, paths: list[str]) -> None:
        if not (self._own.isdisjoint(above := ancestors(there)[:-1]) or self._gives_way(above)):
            for path in paths:  # The workspace keeps a link here, so its target is enough.
                self._bring_target(path)
            return
        if posixpath.dirname(there) in ("", ".claude") and there.endswith(".md"):
            real = {self._layout.targets.get(path, path): path for path in paths}
            paths = sorted(real.values(), key=lambda path: path.count("/"))
        else:
            paths = paths[-1:]
        self.files[there] = self._source[paths[-1]]
        parts = [self._with_imports(path, there) for path in paths]
        self.files[there] = replace(self.files[there], data=b"\n\n".join(parts))
        if there in self._own:
            self.removed.add(there)
        for path in paths:
            self._written.append((path, there))
            self._bring_target(path)

    def _bring_named_by_config(self) -> None:
        """Put what a `command` runs in its own place, and at the top if nothing is there."""
        targets = self._layout.pointers.get(FROM_CONFIG, ())
        for target in targets:
            if there := self._inside(target):
                self._bring(target, there)
        for target in targets:
            there = relative(target, self._layout.folder) or ""
            if there and there not in self._own and not self._is_task_file(target):
                self._bring(target, there)

    def _is_task_file(self, path: str) -> bool:
        """Tell whether a file lies in the workspace, which in turn lies below the config."""
        return bool(self._inside(path)) and self._layout.folder in ancestors(self._folder or "")

    def _bring_pointed_at(self, path: str, there: str) -> None:
        """Put what a file points at in its own place. If the file was lifted, lift that too."""
        was_lifted = there != self._inside(path) and f"/{path}".endswith(f"/{there}")
        top = path.removesuffix(there).rstrip("/")
        for target in self._layout.pointers.get(path, ()):
            own_place = self._inside(target)
            if own_place:
                if own_place not in self._placed and target not in self._layout.run:
                    self.guides.add(own_place)
                self._bring(target, own_place)
            lifted = relative(target, top) if was_lifted else None
            if not lifted:
                continue
            # A hook cannot work without its script, but a guide never displaces a task's file.
            if target in self._layout.run or not (own_place or lifted in self._own):
                self._bring(target, lifted)

    def _bring_target(self, path: str) -> None:
        if (target := self._layout.targets.get(path)) and (there := self._inside(target)):
            self._bring(target, there)

    def _bring(self, path: str, there: str) -> None:
        if there not in self._placed:
            self._placed[there] = [path]
            self._write(there, [path])

    def _with_imports(self, path: str, there: str) -> bytes:
        """Brings in what a file imports, and points an import elsewhere only where it must."""
        here, moved = posixpath.dirname(there), {}
        for written, target in self._layout.imports.get(path, {}).items():
            natural = posixpath.normpath(posixpath.join(here, written.replace("\\ ", " ")))
            if target not in self._source:
                self.removed.update({self._inside(target)} & self._own)
                continue
            place = self._inside(target) or self._free_place(target, natural)
            self._bring(target, place)
            if place != natural:
                moved[written] = posixpath.relpath(f"/{place}", f"/{here}").replace(" ", "\\ ")
        file = self._source[path]
        if not moved:
            return file.data
        return IMPORT.sub(lambda found: "@" + moved.get(found[1], found[1]), file.text).encode()

    def _free_place(self, target: str, natural: str) -> str:
        if target in self._placed.get(natural, ()):
            return natural
        taken = natural in self._placed or not self._own.isdisjoint(ancestors(natural))
        return f"{_IMPORTED}/{target}" if taken or natural.startswith("../") else natural
