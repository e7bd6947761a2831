"""Builds the head's variant again, without some parts of the change or of its set-up."""

import tempfile
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from fairtrial.config.parts.changes import parts_of_change
from fairtrial.config.parts.edits import Contents, Part, edited
from fairtrial.config.parts.settings import config_with, setting_parts
from fairtrial.config.schema import VariantEntry
from fairtrial.config.source import Source
from fairtrial.config.suite import Suite, Variant
from fairtrial.errors import ConfigError
from fairtrial.files import File
from fairtrial.guards.redaction import SECRETS
from fairtrial.records.run import Selection
from fairtrial.repo.scratch import ScratchRepository
from fairtrial.repo.trees import Tree, join


class Mixer:
    """For one variant. A mix goes through the config's own loading, as if the user had made it."""

    def __init__(self, suite: Suite, name: str, selection: Selection) -> None:
        assert suite.arms
        self.head = suite.variants["head"][name]
        self.base = suite.variants.get("base", {}).get(name)
        self._arms = suite.arms
        self._source = suite.arms.head
        self._selection = selection.model_copy(update={"variants": [name]})
        self._name = name if name in self._source.config.variants else name.partition("@")[0]

    @cached_property
    def files(self) -> Contents:
        """The head's version of each file that either arm's variant is made from."""
        paths = set(_paths(self._source, self._name, self.head))
        if self.base and self._arms.base:
            paths.update(_paths(self._arms.base, self._old_name, self.base))
        files = {path: _read(self._source.tree, path) for path in sorted(paths)}
        # The working tree may have been edited since the run began.
        return files | {p: f for p, f in self.head.files.items() if _is_plain(files.get(p))}

    @cached_property
    def change(self) -> list[Part]:
        """The parts of what the head changed."""
        settings = []
        if self.base and self._old_entry and self._name in self._source.config.variants:
            variants = self.base, self.head
            settings = setting_parts(self._source, self._name, self._old_entry, variants)
        return parts_of_change(self._old_files, self.files, settings)

    def real_path(self, path: str) -> str:
        """Return where a file under test lies, with links followed."""
        return self._source.tree.resolve(path)

    def without(self, parts: Collection[Part]) -> Variant:
        """Return the variant without some parts. Raises ConfigError if that could not load."""
        source = self._source
        tree = source.tree.edited(self.files | self._edited(parts))
        config = source.config
        if entry := self._entry(parts):
            config = config.model_copy(update={"variants": {**config.variants, self._name: entry}})
        mixed = replace(source, tree=tree, config=config, notices=[])
        # What is removed from a set-up must leave the workspace, as a pull request's deletion does.
        base = replace(self._arms.base or source, notices=[])
        arms = replace(self._arms, head=mixed, base=base).variants(self._selection, False)
        variant = arms["head"].get(self.head.name)
        known = {
            failure.key for arm in (self.base, self.head) if arm for failure in arm.load_failures
        }
        if variant is None or any(each.key not in known for each in variant.load_failures):
            raise ConfigError(f"{self.head.name} does not load without these parts.")
        return variant

    def patch(self, parts: Collection[Part]) -> bytes | None:
        """Return what `git apply` needs to take the parts away, if it can be written safely."""
        after = self._edited(parts)
        before = {path: self.files[path] for path in after}
        if entry := self._entry(parts):
            assert self._arms.base
            path, base = self._source.path, self._arms.base
            new, old = self._source.tree.read(path), base.tree.read(base.path)
            keys = [key for part in parts for key in part.settings]
            names = self._old_name, self._name
            before[path], after[path] = (
                new,
                new and old and config_with(new, old, names, keys, entry),
            )
            if after[path] is None:
                return None
        with tempfile.TemporaryDirectory(prefix="fairtrial-") as folder:
            scratch = ScratchRepository(Path(folder))
            scratch.commit(before.items(), sorted(after.items(), key=lambda each: bool(each[1])))
            patch = scratch.run("diff", "--binary", "--no-renames", "main^", "main")
        # Git packs a binary file, so a secret in one does not show in the patch.
        packed = (f.data for f in (*before.values(), *after.values()) if f and b"\0" in f.data)
        return None if any(SECRETS.data(each) != each for each in (patch, *packed)) else patch

    @cached_property
    def _old_name(self) -> str:
        base = self._arms.base
        if base is None:
            return self._name
        quiet = replace(self._arms, head=replace(self._source, notices=[]))
        return quiet.names_on_base(base, [self._name], self._selection).get(self._name, self._name)

    @property
    def _old_entry(self) -> VariantEntry | None:
        return self._arms.base.config.variants.get(self._old_name) if self._arms.base else None

    @cached_property
    def _old_files(self) -> Contents:
        """The base's version of each file that differs."""
        if self._arms.base is None:
            return {}
        old = {path: _read(self._arms.base.tree, path) for path in self.files}
        return {path: file for path, file in old.items() if file != self.files[path]}

    def _edited(self, parts: Collection[Part]) -> Contents:
        """A file with all its changes undone is the base's, to the last byte."""
        undone = {part.id for part in parts}
        still = {edit.path for part in self.change if part.id not in undone for edit in part.edits}
        return {
            path: file if path in still else self._old_files.get(path, file)
            for path, file in edited(self.files, parts).items()
        }

    def _entry(self, parts: Iterable[Part]) -> VariantEntry | None:
        old = {key: getattr(self._old_entry, key) for part in parts for key in part.settings}
        return self._source.config.variants[self._name].model_copy(update=old) if old else None


def _paths(source: Source, name: str, variant: Variant) -> list[str]:
    """List the files that a variant is made from, and the links on the way to them."""
    tree, entry = source.tree, source.config.variants.get(name)
    named = [*variant.files]
    if entry and entry.method_file:
        named.append(join(source.folder, entry.method_file))
    if not entry and source.nasde:
        named += tree.paths(join(source.nasde_folder, f"variants/{name}"))
    found: list[str] = []
    for path in named:
        with suppress(ConfigError):
            found.append(tree.resolve(path, found.append))
    return found


def _read(tree: Tree, path: str) -> File | None:
    """Read what lies at this very path, with no link followed."""
    if (target := tree.link(path)) is not None:
        return File(target.encode(), link=True)
    with suppress(ConfigError):
        return tree.read(path) if tree.resolve(path) == path else None
    return None


def _is_plain(file: File | None) -> bool:
    return file is not None and not file.link
