"""Tells which skill or plugin an eval file is for, and the names that it may be installed under."""

import posixpath
from collections import Counter
from dataclasses import dataclass
from functools import cached_property, lru_cache

from fairtrial.agents.claude_pointers import MANIFEST as PLUGIN_MANIFEST
from fairtrial.agents.events import Fields
from fairtrial.agents.installed import MANIFEST
from fairtrial.agents.pointers import front_matter
from fairtrial.config.setup import places
from fairtrial.formats.evals.case import slug
from fairtrial.records.parts import skill_stem
from fairtrial.repo.trees import Tree, join


@dataclass(frozen=True)
class Owner:
    label: str
    """What the names of its cases start with."""
    folder: str | None = None
    """The skill's. None if the evals are of no one skill."""
    names: tuple[str, ...] = ()
    """Those that a variant may know the skill by, the most exact first."""
    plugin: str | None = None
    plugin_folder: str | None = None


class Owners:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree

    def of_path(self, path: str, said: str | None = None) -> Owner:
        """Return the owner of a file or folder. `said` is the skill that the file itself names."""
        folder = places.skill_folder(self._tree, path)
        plugin = places.plugin_folder(self._tree, path)
        above = [name for name in reversed(path.split("/")[:-1]) if name != "evals"]
        if folder is None or (folder == "" and self._folders.get(said or "")):
            # Some keep evals apart from the skills, in folders of the same names.
            near = [each for name in (said or "", *above) for each in self.named(name)]
            near.sort(key=lambda each: each.plugin_folder != plugin)
            if near and (said or near[0].plugin_folder == plugin):
                return near[0]
        if folder is not None:
            return self._skill(folder)
        if plugin is not None:
            return self._plugin(plugin)
        return Owner(slug(said or next(iter(above), "")) or "evals")

    def of_plugin_case(self, folder: str) -> Owner:
        """Return the skill or else the plugin that a case's folder lies in."""
        skill = places.skill_folder(self._tree, folder)
        plugin = places.plugin_folder(self._tree, folder)
        if plugin is not None and len(plugin) > len(skill or "") - (skill is None):
            return self._plugin(plugin)
        return self.of_path(folder)

    def named(self, name: str) -> list[Owner]:
        """Return the skills that go by a name, with or without their plugin's before it."""
        found = [self._skill(folder) for folder in self._folders.get(skill_stem(name), ())]
        return [each for each in found if ":" not in name or name in each.names]

    def skills_of(self, plugin: str) -> list[Owner]:
        """Return the skills in a plugin's folder."""
        return [self._skill(folder) for folder in self._by_plugin.get(plugin, ())]

    @property
    def names(self) -> list[str]:
        return list(self._folders)

    def _plugin(self, folder: str) -> Owner:
        name, skills = self._plugin_name(folder), self.skills_of(folder)
        if len(skills) == 1:
            return skills[0]
        return Owner(slug(name), plugin=name, plugin_folder=folder)

    def _skill(self, folder: str) -> Owner:
        name, home = self._name(folder), places.plugin_folder(self._tree, join(folder, MANIFEST))
        plugin = None if home is None else self._plugin_name(home)
        parts = [part.strip(".") for part in folder.split("/") if part != "skills"]
        apart = "-".join(parts) if self._counts[name] > 1 and folder else name
        in_plugin = [f"{plugin}:{plugin if home == folder else name}"] if plugin else []
        names = tuple(dict.fromkeys([*in_plugin, apart, name]))
        return Owner(slug(apart) or "skill", folder, names, plugin, home)

    def _name(self, folder: str) -> str:
        if folder:
            return posixpath.basename(folder)
        file = self._tree.read(MANIFEST)
        return front_matter(file.text if file else "").text("name") or "skill"

    def _plugin_name(self, folder: str) -> str:
        file = self._tree.read(join(folder, PLUGIN_MANIFEST))
        name = Fields.parse(file.text if file else "").text("name")
        return name or posixpath.basename(folder) or "plugin"

    @cached_property
    def _all(self) -> list[str]:
        return places.outermost_skills(p for p in self._tree.listing if p.endswith(MANIFEST))

    @cached_property
    def _counts(self) -> Counter[str]:
        return Counter(map(self._name, self._all))

    @cached_property
    def _folders(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for folder in self._all:
            found.setdefault(self._name(folder), []).append(folder)
        return found

    @cached_property
    def _by_plugin(self) -> dict[str | None, list[str]]:
        found: dict[str | None, list[str]] = {}
        for folder in self._all:
            plugin = places.plugin_folder(self._tree, join(folder, MANIFEST))
            found.setdefault(plugin, []).append(folder)
        return found


@lru_cache(maxsize=8)
def owners_in(tree: Tree) -> Owners:
    return Owners(tree)
