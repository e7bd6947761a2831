"""Finds the skills and plugins that a variant's `skills` and `plugins` name, in one arm."""

import json
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from fairtrial.agents import registry
from fairtrial.agents.base import Pointer
from fairtrial.agents.claude_pointers import MANIFEST as PLUGIN_MANIFEST
from fairtrial.agents.claude_pointers import MARKETPLACE, PLUGIN_FOLDERS
from fairtrial.agents.events import Fields
from fairtrial.agents.pointers import front_matter, one_or_many
from fairtrial.agents.skills import MANIFEST
from fairtrial.config.patterns import relative
from fairtrial.config.setup.contents import PLUGIN_PARTS, SKILL_PARTS, installed_files
from fairtrial.config.setup.places import (
    CLI_FOLDERS,
    is_outside,
    is_pattern,
    is_within,
    outermost_skills,
)
from fairtrial.config.under_test import Collector
from fairtrial.errors import ConfigError
from fairtrial.files import INSTALLED_FOLDERS, File
from fairtrial.repo.trees import Tree, join

_SAFE_NAME = re.compile(r"\w[\w.-]{0,99}")
_MISCASED = re.compile(r"(\bskills/[^/]+/)(?i:skill\.md)$")
_NOT_SEARCHED = CLI_FOLDERS.union(INSTALLED_FOLDERS)
_MANIFEST_KEYS = ("name", "description", *PLUGIN_FOLDERS, "hooks", "mcpServers", "lspServers")


@dataclass(frozen=True)
class Package:
    """A skill or a plugin, which is installed outside the workspace."""

    kind: Literal["skill", "plugin"]
    name: str
    folder: str
    paths: tuple[str, ...]
    """Its files, by their paths from the root."""
    skills: tuple["Package", ...] = ()
    """A plugin's own."""
    manifest: File | None = None
    """For a plugin that only its marketplace describes."""


@dataclass
class Library:
    """Reads the entries of `skills` and `plugins`."""

    collector: Collector
    workspaces: Collection[str | None] = ()
    other: Tree | None = None
    """The other arm's tree. An entry may name what only that arm has."""

    def skills(self, entries: Sequence[str]) -> list[Package]:
        """Return the skills that the entries name, each under a name of its own."""
        found = {}
        outright: dict[str, str] = {}
        for entry in entries:
            find = Library._skill_at if entry.endswith(MANIFEST) else Library._skills_at
            entry = entry.removesuffix(MANIFEST).rstrip("/") or "."
            for skill in self._required(entry, find, f"holds no {MANIFEST}"):
                found[skill.folder] = skill
                named = join(self.collector.source.folder, entry)
                if named not in (skill.folder, posixpath.dirname(skill.folder)):
                    continue
                if outright.setdefault(skill.name, skill.folder) != skill.folder:
                    raise ConfigError(f"two skills are named {skill.name}.", "Keep one of them.")
        return named_apart(list(found.values()))

    def plugins(self, entries: Sequence[str]) -> list[Package]:
        """Return the plugins that the entries name."""
        found: dict[str, Package] = {}
        for entry in entries:
            for plugin in self._required(entry, Library._plugins_at, "holds no plugin"):
                if found.setdefault(plugin.name, plugin).folder != plugin.folder:
                    raise ConfigError(
                        f"two plugins are named {plugin.name}.", "Rename one, or list only one."
                    )
        return list(found.values())

    def _required(self, entry: str, find: "_Finder", lack: str) -> list[Package]:
        source = self.collector.source
        if found := self._matches(entry, find):
            return found
        whole = join(source.folder, entry)
        if self.collector.lacks_submodule(re.sub(r"/?[^/]*[*?\[].*", "", whole)):
            return []
        if self.other:
            elsewhere = replace(source, tree=self.other, notices=[])
            library = Library(Collector(elsewhere, self.collector.hidden), self.workspaces)
            if library._matches(entry, find):
                self.collector.emptied.append(entry)
                return []
        if not is_pattern(entry):
            self.collector.require_visible(entry)
        raise ConfigError(f"{entry} {lack}.", "Name its folder, or a folder or pattern of several.")

    def _matches(self, entry: str, find: "_Finder") -> list[Package]:
        source = self.collector.source
        whole = join(source.folder, entry)
        folders = source.tree.glob(whole) if is_pattern(entry) else [whole]
        return [package for folder in folders for package in find(self, folder)]

    def _skill_at(self, folder: str) -> list[Package]:
        """Return the skill in a folder, if it is one."""
        is_skill = any(self.collector.expand(join(folder, MANIFEST)))
        return self._skills_at(folder) if is_skill else []

    def _skills_at(self, folder: str) -> list[Package]:
        """Return the skill in a folder, or else all those below it."""
        paths = list(self.collector.expand(folder))
        if not folder and MANIFEST in paths:
            name = front_matter(self.collector.text(MANIFEST) or "").text("name")
            own = installed_files(self.collector, "", SKILL_PARTS, self.workspaces)
            return [Package("skill", _safe(name, "skill"), "", tuple(own))]
        return [
            skill
            for skill in skills_among(paths)
            if _NOT_SEARCHED.isdisjoint((relative(skill.folder, folder) or "").split("/"))
        ]

    def _plugins_at(self, folder: str) -> list[Package]:
        """Return the plugin in a folder, those of its marketplace, or those below it."""
        collector = self.collector
        paths = list(collector.expand(folder))
        if join(folder, PLUGIN_MANIFEST) in paths:
            return [self._plugin(folder)]
        if offers := local_offers(collector, join(folder, MARKETPLACE)):
            return [self._plugin(offer.folder or "", offer) for offer in offers]
        below = [path for path in paths if path.endswith(f"/{PLUGIN_MANIFEST}")]
        if below:
            folders = [path.removesuffix(f"/{PLUGIN_MANIFEST}") for path in below]
            return [self._plugin(each) for each in folders if not _in_another(each, folders)]
        parts = frozenset(join(folder, part) for part in PLUGIN_PARTS)
        return [self._plugin(folder)] if any(is_within(path, parts) for path in paths) else []

    def _plugin(self, folder: str, offer: Pointer | None = None) -> Package:
        """Return a plugin. Its manifest describes it, or else its entry in a marketplace."""
        text = self.collector.text(join(folder, PLUGIN_MANIFEST))
        fields = Fields.parse(text or (offer.definition if offer else "{}"))
        name = _safe(fields.text("name"), _safe(posixpath.basename(folder), "plugin"))
        named = {
            key: [posixpath.normpath(each) for each in one_or_many(fields, key)]
            for key in _MANIFEST_KEYS[2:]
        }
        parts = {path for paths in named.values() for path in paths}
        # Several entries may share one folder, each with the skills that it lists.
        only_parts = text is None and bool(named["skills"])
        parts |= set() if only_parts else PLUGIN_PARTS
        paths = installed_files(
            self.collector, folder, parts, self.workspaces, only_parts=only_parts
        )
        manifest = None
        if text is None:
            described = {key: fields.raw[key] for key in _MANIFEST_KEYS if key in fields.raw}
            manifest = File(json.dumps({**described, "name": name}, sort_keys=True).encode())
        skills = plugin_skills(name, folder, paths, named["skills"])
        return Package("plugin", name, folder, tuple(paths), skills, manifest)


_Finder = Callable[[Library, str], list[Package]]


def plugin_skills(
    name: str, folder: str, paths: Sequence[str], more: Sequence[str] = ()
) -> tuple[Package, ...]:
    """Return a plugin's skills: those in `skills` and `more`, or else the plugin as one skill."""
    homes = frozenset(posixpath.join(folder, each) for each in ("skills", *more))
    if found := skills_among([path for path in paths if is_within(path, homes)]):
        return tuple(found)
    if join(folder, MANIFEST) in paths:
        own = [path for path in paths if path != join(folder, PLUGIN_MANIFEST)]
        return (Package("skill", name, folder, tuple(own)),)
    return ()


def local_offers(collector: Collector, marketplace: str) -> list[Pointer]:
    """Return the plugins of a marketplace that lie in this repository."""
    text = collector.text(marketplace)
    offers = registry.find("claude").pointers(marketplace, text) if text else ()
    return [
        offer
        for offer in offers
        if offer.folder is not None
        and not is_outside(offer.folder)
        and collector.tracked(offer.folder)
    ]


def named_apart(skills: Sequence[Package]) -> list[Package]:
    """Put their folders in front of the names of skills that share one."""
    counts = Counter(skill.name for skill in skills)
    renamed = []
    for skill in skills:
        parts = [part.strip(".") for part in skill.folder.split("/") if part != "skills"]
        shared = counts[skill.name] > 1 and skill.folder
        renamed.append(replace(skill, name="-".join(parts)) if shared else skill)
    return renamed


def places_of(package: Package) -> Iterator[str]:
    """Yield the files and folders that a variant without this skill or plugin must not see."""
    for skill in package.skills:
        yield from places_of(skill)
    if package.folder:
        yield package.folder
        return
    # The rest of the root, such as its scripts, may also serve the repository's own work.
    for path in package.paths:
        if path.endswith(".md") or path in (PLUGIN_MANIFEST, "hooks/hooks.json"):
            yield path


def published_places(library: Library, skills: Sequence[str], plugins: Sequence[str]) -> set[str]:
    """Return the places of whatever the entries name. A faulty entry is reported elsewhere."""
    found: set[str] = set()
    for entries, find in ((skills, library.skills), (plugins, library.plugins)):
        for entry in entries:
            with suppress(ConfigError):
                found.update(place for package in find([entry]) for place in places_of(package))
    return found


def skills_among(paths: Sequence[str]) -> list[Package]:
    """Return the skills that these files make up, apart from one at the root."""
    # A manifest in the wrong case makes a skill that fails to load, and not one that is overlooked.
    folders = outermost_skills(_MISCASED.sub(rf"\1{MANIFEST}", path) for path in paths)
    by_folder: dict[str, list[str]] = {folder: [] for folder in folders if folder}
    for path in paths:
        folder = path
        while folder and folder not in by_folder:
            folder = folder.rpartition("/")[0]
        if folder:
            by_folder[folder].append(path)
    return [
        Package("skill", posixpath.basename(folder), folder, tuple(own))
        for folder, own in by_folder.items()
    ]


def _in_another(folder: str, folders: Sequence[str]) -> bool:
    return any(folder.startswith(f"{other}/") for other in folders)


def _safe(name: str, fallback: str) -> str:
    return name if _SAFE_NAME.fullmatch(name) else fallback
