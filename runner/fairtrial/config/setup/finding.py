"""Finds a repository's skills and plugins, and the variants that would put them under test."""

import posixpath
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from fairtrial.agents import registry
from fairtrial.agents.claude_pointers import MANIFEST as PLUGIN_MANIFEST
from fairtrial.agents.claude_pointers import MARKETPLACE, SETTINGS
from fairtrial.agents.skills import MANIFEST
from fairtrial.config import variants
from fairtrial.config.hidden import Hidden
from fairtrial.config.patterns import relative
from fairtrial.config.schema import ConfigFile, VariantEntry
from fairtrial.config.setup.documents import is_document
from fairtrial.config.setup.gathering import Setting
from fairtrial.config.setup.places import outermost_skills, project_folder
from fairtrial.config.setup.published import local_offers
from fairtrial.config.source import CONFIG_NAMES, Source
from fairtrial.config.under_test import Collector
from fairtrial.errors import ConfigError
from fairtrial.files import INSTALLED_FOLDERS
from fairtrial.repo.trees import Tree, join

_PLUGIN_AGENT = next(name for name, agent in registry.CLIS.items() if agent.loads_plugins)


@dataclass(frozen=True)
class Choice:
    """The variants to switch on. The first of them gets the entries."""

    agents: list[str] = field(default_factory=list)
    skills: list[str] = field(default_factory=list)
    plugins: list[str] = field(default_factory=list)


@dataclass
class Finder:
    """Looks through one folder. The paths that it takes and gives start there."""

    tree: Tree
    folder: str
    paths: Sequence[str]

    def skills(self) -> list[str]:
        """Return the folders of the skills, without those that are test data or installed."""
        return _without_examples([each for each in outermost_skills(self.paths) if _is_own(each)])

    def plugins(self) -> list[str]:
        """Return the folders of the plugins, also those that only a marketplace describes."""
        found = {_above(path) for path in self.paths if path.endswith(PLUGIN_MANIFEST)}
        collector = Collector(self._source(VariantEntry(agent=_PLUGIN_AGENT)), Hidden([]))
        for path in self.paths:
            if path.endswith(MARKETPLACE):
                offers = local_offers(collector, join(self.folder, path))
                inside = (relative(offer.folder or "", self.folder) for offer in offers)
                found.update(filter(None, inside))
        return _without_examples(sorted(filter(_is_own, found)))

    def choose(self, agents: Sequence[str]) -> Choice:
        """Choose the fewest of these agents, and the entries, that test every skill and plugin."""
        loads = {agent: self._loaded(VariantEntry(agent=agent)) for agent in agents}
        manifests = {posixpath.join(each, MANIFEST) for each in self.skills()}
        chosen, plugins = [], []
        if unloaded := [each for each in self.plugins() if each not in self._enabled]:
            chosen, plugins = [_PLUGIN_AGENT], _plugin_entries(unloaded)
            loads[_PLUGIN_AGENT] = self._loaded(VariantEntry(agent=_PLUGIN_AGENT, plugins=plugins))
        # A published skill can be given to any agent. One in a CLI's folder wants that CLI.
        wanted = {path for path in manifests if project_folder(path) is not None}
        wanted |= loads[agents[0]]
        while True:
            wanted.difference_update(*(loads[agent] for agent in chosen))
            useful = [agent for agent in agents if loads[agent] & wanted]
            if not useful:
                break
            # A CLI that also reads the others' folders does not take their place.
            own = [agent for agent in useful if agent in registry.AGENT_OF_VENDOR.values()]
            chosen.append(max(own or useful, key=lambda agent: len(loads[agent] & wanted)))
        chosen = chosen or [agents[0]]
        left = manifests.difference(*(loads[agent] for agent in chosen))
        return Choice(chosen, _skill_entries(sorted(map(posixpath.dirname, left))), plugins)

    @cached_property
    def _enabled(self) -> set[str | None]:
        """Return the folders of the plugins that the project's settings already load."""
        collector = Collector(self._source(VariantEntry(agent=_PLUGIN_AGENT)), Hidden([]))
        path = join(self.folder, SETTINGS[0])
        agent = registry.find(_PLUGIN_AGENT)
        pointers = agent.pointers(path, collector.text(path) or "", collector.text)
        return {relative(each.folder, self.folder) for each in pointers if each.folder is not None}

    def _loaded(self, entry: VariantEntry) -> set[str]:
        """Return where the files that a variant's CLI would load really lie."""
        source, everywhere = self._source(entry), Setting(withheld=frozenset([""]))
        try:
            variant = variants.variant("probe", source, Hidden([]), [self.folder], everywhere)
        except ConfigError:
            return set()
        layout = variant.layout
        loaded = {*layout.all_matched, *layout.run, *layout.published}
        real = (layout.targets.get(path, path) for path in loaded)
        return {relative(path, self.folder) or f"/{path}" for path in real}

    def _source(self, entry: VariantEntry) -> Source:
        config = ConfigFile(variants={"probe": entry})
        return Source(self.tree, join(self.folder, CONFIG_NAMES[0]), config, {})


def _above(manifest: str) -> str:
    return posixpath.dirname(posixpath.dirname(manifest))


def _is_own(folder: str) -> bool:
    """Tell whether a skill or plugin is the repository's own work."""
    is_test_data = not is_document(f"{posixpath.dirname(folder)}/{MANIFEST}")
    return not is_test_data and set(INSTALLED_FOLDERS).isdisjoint(folder.split("/"))


def _without_examples(folders: list[str]) -> list[str]:
    """Leave out what lies among a project's examples, unless it has nothing else."""
    return [each for each in folders if "examples" not in each.split("/")[:-1]] or folders


def _plugin_entries(folders: Collection[str]) -> list[str]:
    """Return entries for these plugins that will also find those added beside them."""
    parents = Counter(map(posixpath.dirname, folders))
    entries = []
    for folder in folders:
        parent = posixpath.dirname(folder)
        is_collection = parent and (parents[parent] > 1 or "plugin" in parent)
        entries.append(f"{parent}/*" if is_collection else folder or ".")
    return list(dict.fromkeys(entries))


def _skill_entries(folders: Collection[str]) -> list[str]:
    """Return entries for these skills that will also find those added beside them."""
    names = Counter(map(posixpath.basename, folders))
    entries = []
    for folder in folders:
        parts = folder.split("/")[:-1]
        if not folder:
            entries.append(".")
        elif names[posixpath.basename(folder)] > 1 or "skills" not in parts:
            entries.append("/".join([*parts, "*", MANIFEST]))
        else:
            parts = parts[: parts.index("skills") + 1]
            if len(parts) > 2 and parts[-3] in ("plugins", "packages"):
                parts[-2] = "*"
            entries.append("/".join(parts))
    return list(dict.fromkeys(entries))
