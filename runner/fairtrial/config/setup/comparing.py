"""Holds a pull request's variant against the base's, so that no change escapes or is invented."""

import posixpath
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from fairtrial.config.patterns import Pattern
from fairtrial.config.schema import VariantEntry
from fairtrial.config.setup import places
from fairtrial.config.source import Source
from fairtrial.config.suite import Variant
from fairtrial.errors import ConfigError
from fairtrial.guards.text import first_few
from fairtrial.repo.trees import Tree

_CHOOSING_FILES = ("files", "extra_files", "without", "skills", "plugins")


def replacements(added: Mapping[str, Variant], removed: Mapping[str, Variant]) -> dict[str, str]:
    """Pair each new name with the removed variant that it takes the place of, the likest first."""
    pairs = sorted(
        ((new, old) for new in added for old in removed),
        key=lambda pair: _likeness(added[pair[0]], removed[pair[1]]),
        reverse=True,
    )
    found: dict[str, str] = {}
    for new, old in pairs:
        if new not in found and old not in found.values():
            found[new] = old
    return found


def _likeness(one: Variant, other: Variant) -> tuple[bool, bool, bool, int]:
    return (
        one.settings.agent == other.settings.agent,
        one.settings.model == other.settings.model,
        one.fingerprint == other.fingerprint,
        -len(one.described.items() ^ other.described.items()),
    )


@dataclass
class Comparison:
    """The two configs of a comparison. Notices go to the head's."""

    base: Source
    head: Source
    build: Callable[[str, Source], Variant]
    """Makes a variant of the head arm from a config."""

    def settle(self, old_name: str, before: Variant, after: Variant) -> Variant:
        """Return the variant that the head arm runs."""
        after = self._with_dropped_changes(old_name, before, after)
        self._note_mentioned(before, after)
        essence = after.layout.essence
        if essence and essence == before.layout.essence and after.fingerprint != before.fingerprint:
            inert = self._changed(before.layout.inert | after.layout.inert)
            self.head.notices.append(
                f"A change to {first_few(inert)} starts no run. "
                "To test it, list it in `extra_files`."
            )
            return replace(
                before, tasks=after.tasks, described=after.described, watched=after.watched
            )
        tree = self.head.tree
        gone = [path for path in before.files if not places.tracked_file(tree, path)]
        gone = [path for path in gone if path not in after.files]
        return replace(after, layout=replace(after.layout, gone=tuple(gone)))

    def _changed(self, paths: Collection[str]) -> list[str]:
        tree = self.head.tree
        real = {places.tracked_file(tree, path) or path for path in paths}
        return sorted(path for path in real if tree.differs(self.base.tree, path))

    def _note_mentioned(self, before: Variant, after: Variant) -> None:
        """Name the changed files that the set-up knows of, and that the head arm does not get."""
        mentioned = {**before.layout.mentioned, **after.layout.mentioned}
        tested = before.files.keys() | after.files.keys()
        if changed := self._changed(mentioned.keys() - tested):
            self.head.notices.append(
                f"The set-up names {first_few(changed)}, which this change edits. Such a file may "
                "hold a task's answer, so both arms have it as the base does. To test it, list it "
                "in `extra_files`."
            )
        if changed := self._changed({*before.layout.kept_out, *after.layout.kept_out} - tested):
            self.head.notices.append(
                f"{after.name} tests published skills or plugins in workspaces of their own, so it "
                f"does not get {first_few(changed)}. To test that too, list it in `extra_files`."
            )

    def _with_dropped_changes(self, old_name: str, before: Variant, after: Variant) -> Variant:
        """Give the head the changed files that the base's config watches, and its own does not."""
        name = after.name
        old, new = self.base.config.variants.get(old_name), self.head.config.variants.get(name)
        if not (old and new):
            return after
        choice = {key: getattr(old, key) for key in _CHOOSING_FILES}
        same_choice = all(getattr(new, key) == value for key, value in choice.items())
        if same_choice and self.base.folder == self.head.folder:
            return after
        as_before = new.model_copy(update={**choice, "place": {}, "method_file": None})
        with suppress(ConfigError):
            watched = self.build(name, _with_entry(self.head, name, as_before, self.base.path))
            dropped = [
                path
                for path, file in watched.files.items()
                if path not in after.files
                and path not in watched.layout.inert
                and before.files.get(path) != file
            ]
            return self._widened(new, watched, dropped) or after
        return after

    def _widened(self, entry: VariantEntry, watched: Variant, dropped: list[str]) -> Variant | None:
        name, notices = watched.name, self.head.notices
        unwanted = {
            path
            for each in entry.without
            for path in Pattern.named(each, self.head.folder).among(dropped)
        }
        if unwanted:
            notices.append(
                f"{name} now runs without {first_few(sorted(unwanted))}, so that is what is "
                "compared, and not the edit to it."
            )
        dropped = [path for path in dropped if path not in unwanted]
        if not dropped:
            return None
        notices.append(
            f"{name} no longer lists {first_few(dropped)}, which this change also edits. "
            "The head arm still gets the edit."
        )
        wider = {key: list(getattr(entry, key)) for key in ("extra_files", "skills", "plugins")}
        for key, path in dict.fromkeys(_entries_for(dropped, watched.layout.packages)):
            wider[key].append("./" + posixpath.relpath(f"/{path}", f"/{self.head.folder}"))
        source = _with_entry(self.head, name, entry.model_copy(update=wider), self.head.path)
        return self.build(name, source)


def require_submodules(variant: Variant, tree: Tree, other: tuple[Variant, Tree] | None) -> None:
    """Refuse to go on if a submodule that is not on this machine would hide or invent a change."""
    for path in tree.absent_submodules:
        needed = path in variant.layout.absent
        if other:
            there = any(file.startswith(f"{path}/") for file in other[0].files)
            needed = there or needed
        moved = other is not None and other[1].listing.get(path) != tree.listing[path]
        if needed and (moved or variant.described.keys() & {"skills", "plugins"}):
            commit = tree.listing[path].id
            raise ConfigError(
                f"The submodule {path} holds files under test of {variant.name}, "
                f"and its commit {commit:.7} is not on this machine.",
                f"Run `git submodule update --init {path}` and `git -C {path} fetch origin "
                f"{commit}`. In a workflow, give actions/checkout `submodules: true`, "
                "`fetch-depth: 0` and a token that can read it.",
            )


def _entries_for(paths: list[str], packages: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Yield the key and the path that would put each file under test."""
    for path in paths:
        folder = next((each for each in places.folders_above(path) if each in packages), None)
        if folder is not None:
            yield f"{packages[folder]}s", folder
        if not folder:
            yield "extra_files", path


def _with_entry(source: Source, name: str, entry: VariantEntry, path: str) -> Source:
    config = source.config.model_copy(update={"variants": {name: entry}})
    return replace(source, config=config, path=path, document=None, notices=[])
