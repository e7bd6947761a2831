"""Gathers the files under test of one variant in one arm."""

import posixpath
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from fairtrial.agents.base import Agent
from fairtrial.agents.claude_pointers import MANIFEST as PLUGIN_MANIFEST
from fairtrial.agents.pointers import Origin
from fairtrial.config.inline import WORKDIR
from fairtrial.config.outline import Outline
from fairtrial.config.overlay import landings
from fairtrial.config.patterns import Pattern, relative
from fairtrial.config.schema import VariantEntry
from fairtrial.config.setup import parts, places
from fairtrial.config.setup.outlining import outline
from fairtrial.config.setup.published import (
    Library,
    Package,
    named_apart,
    plugin_skills,
    skills_among,
)
from fairtrial.config.setup.reading import Reading
from fairtrial.config.setup.running import Running
from fairtrial.config.suite import FROM_CONFIG, Layout
from fairtrial.config.under_test import Collector
from fairtrial.errors import ConfigError
from fairtrial.files import File, Files
from fairtrial.guards.paths import is_contained
from fairtrial.guards.text import first_few
from fairtrial.repo.trees import Tree, join

_NOT_SKILLS = {"hooks": "hooks", "commands": "commands", "agents": "sub-agents"}
_NOT_SKILLS |= {".mcp.json": "MCP servers", ".lsp.json": "language servers"}


@dataclass(frozen=True)
class Setting:
    """What one arm's variant needs to know of the rest of the run."""

    other: Tree | None = None
    """The other arm's tree, in a comparison."""
    is_base: bool = False
    withheld: frozenset[str] = frozenset()
    """The places of every variant's skills and plugins, in both arms."""


@dataclass
class Gathering:
    """Call `gather`, and then read the rest."""

    name: str
    agent: Agent
    collector: Collector
    workspaces: Collection[str | None]
    setting: Setting
    layout: Layout = field(default_factory=Layout)
    placed: dict[str, File] = field(default_factory=dict)
    skills: list[Package] = field(default_factory=list)
    plugins: list[Package] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.entry: VariantEntry = self.collector.source.config.variants[self.name]
        self.running = Running(self.collector, self.agent, self.workspaces)
        self._placed_from: set[str] = set()

    def gather(self) -> None:
        """Find what the config names, and then all that this points at."""
        source, collector = self.collector.source, self.collector
        with source.at("variants", self.name, "files"):
            self._match_files()
        with source.at("variants", self.name, "place"):
            self._place()
        library = Library(collector, self.workspaces, self.setting.other)
        with source.at("variants", self.name, "skills"):
            self.skills = library.skills(self.entry.skills)
        with source.at("variants", self.name, "plugins"):
            self._take_plugins(library.plugins(self.entry.plugins))
        with source.at("variants", self.name):
            published = {path for each in (*self.skills, *self.plugins) for path in each.paths}
            for path in sorted(published - collector.files.keys()):
                collector.files[path] = collector.read(path)
            self._follow_config()
            self.running.follow_files()
            self._follow_documents(published)

    def files_of(self, package: Package) -> Files:
        """Return a skill's or plugin's files, by their paths in its folder."""
        found = {
            relative(path, package.folder) or "": self.collector.files[path]
            for path in package.paths
        }
        return {**found, PLUGIN_MANIFEST: package.manifest} if package.manifest else found

    def plugins_skills(self) -> list[Package]:
        """Return the skills of the loaded and the enabled plugins, named as the CLI names them."""
        by_plugin = {plugin.name: plugin.skills for plugin in self.plugins}
        for pointer, targets in self.running.found:
            if pointer.kind == "plugin" and pointer.folder is not None:
                own = plugin_skills(pointer.name, pointer.folder, targets)
                if own and pointer.name not in by_plugin:
                    by_plugin[pointer.name] = own
        return [
            replace(skill, name=f"{plugin}:{skill.name}")
            for plugin, skills in by_plugin.items()
            for skill in skills
        ]

    def parts(self) -> dict[str, str]:
        """Return the digest of each hook, MCP server, plugin and skill."""
        packages = [*self._all_skills(), *self.plugins]
        layout, found = self.layout, self.running.found
        return parts.part_digests(self.collector, found, packages, self._edges, layout.inert)

    def outline(self, settings: object) -> Outline:
        """Return the variant's skills apart from the rest, of which `settings` is a part."""
        skills = {each.name: each for each in self._all_skills()}
        # An enabled plugin's skill is also found by its folder, without the plugin's name.
        named = {each.folder for each in self.plugins_skills()}
        distinct = [
            each for each in skills.values() if ":" in each.name or each.folder not in named
        ]
        return outline(self.collector.files, distinct, self.layout, self._edges, settings)

    def watched(self) -> tuple[str, ...]:
        """Return the patterns and paths in which a change is compared."""
        entry, layout = self.entry, self.layout
        named = entry.files
        if named is None:
            is_read = layout.lifts or layout.folder in self.workspaces
            named = [each.lstrip("/") for each in self.agent.reads] if is_read else []
        written = [*entry.skills, *entry.plugins]
        packages = [each for each in written if join(layout.folder, each)]
        has_root = packages != written
        for package in (*self.skills, *self.plugins):
            if has_root:  # A lone dot would tell a reader nothing.
                packages += sorted({"".join(path.partition("/")[:2]) for path in package.paths})
        entries = [*named, *entry.extra_files, *packages, *entry.place.values()]
        listed = {path for each in (*self.skills, *self.plugins) for path in each.paths}
        listed |= {*self._placed_from, *layout.inert, *(layout.matched if named else ())}
        listed |= {path for each in layout.also if each.named for path in each.matched}
        more = self.collector.files.keys() - listed
        return parts.watched([*entries, *filter(None, [entry.method_file])], more)

    def _all_skills(self) -> list[Package]:
        in_workspace = skills_among(self.layout.all_matched + tuple(sorted(self.layout.run)))
        return [*in_workspace, *self.skills, *self.plugins_skills()]

    def _match_files(self) -> None:
        entry, folder = self.entry, self.collector.source.folder
        without = tuple(Pattern.named(each, folder) for each in entry.without)
        self.collector.without = without
        plain = Layout(folder, without=without, lifts=not (entry.skills or entry.plugins))
        if entry.files is None:
            self.layout = self._matched(plain, tuple(map(Pattern.default, self.agent.reads)))
        else:
            self.layout = self._matched(replace(plain, named=True), self._named(entry.files))
        also = []
        if entry.extra_files:
            also.append(self._matched(replace(plain, named=True), self._named(entry.extra_files)))
        self.running.follow_files()
        names = {name for pointer, _ in self.running.found for name in pointer.file_names}
        if names := {name for name in names if name.strip("/") and is_contained(name)}:
            also.append(self._matched(plain, tuple(map(Pattern.default, sorted(names)))))
        self.layout = replace(self.layout, also=tuple(also))

    def _named(self, entries: Sequence[str]) -> tuple[Pattern, ...]:
        return tuple(Pattern.named(each, self.collector.source.folder) for each in entries)

    def _matched(self, layout: Layout, patterns: tuple[Pattern, ...]) -> Layout:
        """Return a layout with the files that match. Default ones must land in some workspace."""
        collector = self.collector
        found = sorted({path for pattern in patterns for path in collector.matching(pattern)})
        unwanted = {path for pattern in layout.without for path in pattern.among(found)}
        collector.unwanted.update(map(collector.source.tree.resolve, unwanted))
        matched = [path for path in found if path not in unwanted]
        layout = replace(layout, patterns=patterns, matched=tuple(matched))
        if not layout.named:
            matched = _landing(layout, self.workspaces)
        if not (layout.named or layout.lifts):
            kept_out = set(_landing(replace(layout, lifts=True), self.workspaces)) - set(matched)
            layout = replace(layout, kept_out=tuple(sorted(kept_out)))
        for path in matched:
            collector.add(path)
        return replace(layout, matched=tuple(matched))

    def _place(self) -> None:
        for there, entry in self.entry.place.items():
            if not is_contained(there) or ".git" in there.lower().split("/"):
                raise ConfigError(
                    f"{there} is not a place in the workspace.",
                    "Write `place: {path in the workspace: path in this repository}`.",
                )
            for inner, file in self.collector.folder(entry).items():
                into_folder = there.endswith("/") or not join("", there)
                name = inner or (posixpath.basename(entry) if into_folder else "")
                self.placed[join(there, name)] = file
                self._placed_from.add(join(self.collector.source.folder, f"{entry}/{inner}"))

    def _take_plugins(self, plugins: list[Package]) -> None:
        if self.agent.loads_plugins:
            self.plugins = plugins
            return
        skills = {each.folder: each for plugin in plugins for each in plugin.skills}
        self.skills = named_apart(
            [*(skills | {each.folder: each for each in self.skills}).values()]
        )
        lacking = {
            plugin.name: kinds for plugin in plugins if (kinds := set(_beyond_skills(plugin)))
        }
        if lacking:
            kinds = set().union(*lacking.values())
            self.notices.append(
                f"{self.name} gets only the skills of {first_few(list(lacking))}: "
                f"{self.agent.name} cannot load a plugin's {', '.join(sorted(kinds))}."
            )

    def _follow_config(self) -> None:
        """Follow the variant's own `command` and `mcp_servers`, and the settings that it places."""
        top, entry = Origin(""), self.entry
        pointers = []
        if entry.command:
            pointers.append(top.shell("settings", "`command`", "", _from_top(entry.command)))
        for name, server in entry.mcp_servers.items():
            words = [_from_top(word) for word in (server.command or "", *server.args)]
            pointers.append(top.running("mcp", name, server.model_dump(), [words]))
        for there, file in self.placed.items():
            pointers += self.agent.pointers(there, file.text_as_saved, self.collector.text)
        for pointer in pointers:
            self.running.follow(pointer)

    def _follow_documents(self, published: set[str]) -> None:
        collector, setting = self.collector, self.setting
        base = None if setting.is_base else setting.other
        reading = Reading(collector, published, setting.withheld, base)
        reading.follow()
        self._edges = _merged(self.running.edges, reading.edges)
        self.notices += self.running.notices
        self.notices += [
            f"The set-up names files that {reason}: {first_few(sorted(links))}."
            for reason, links in reading.broken.items()
        ]
        outright = {*self._placed_from, *self._named_outright()}
        outright |= {path for imports in collector.imports.values() for path in imports.values()}
        general = parts.general_documents(collector, outright, reading.edges)
        run = frozenset().union(*self.running.edges.values())
        by_default = set() if self.layout.named else set(self.layout.matched)
        asked_for = {path for each in self.layout.also for path in each.matched}
        asked_for.update(outright, published, run, *reading.edges.values())
        stray = set(filter(self.running.is_stray_settings, by_default - asked_for))
        own = {path for path in published if places.is_within(path, setting.withheld)}
        # A skill or plugin is installed with its own files. Only what lies elsewhere has to land.
        pointers = {
            path: tuple(sorted(targets - published if path in published else targets))
            for path, targets in self._edges.items()
        }
        from_config = [
            path for each in (FROM_CONFIG, *self._placed_from) for path in pointers.get(each, ())
        ]
        self.layout = replace(
            self.layout,
            targets=collector.targets,
            imports=collector.imports,
            pointers={**pointers, FROM_CONFIG: tuple(sorted(set(from_config)))},
            run=run,
            published=tuple(sorted(path for path in own if not collector.is_unwanted(path))),
            withheld=setting.withheld | collector.unwanted,
            packages={each.folder: each.kind for each in (*self.skills, *self.plugins)},
            inert=frozenset(general | stray | reading.brought),
            mentioned=reading.others,
            absent=tuple(sorted(collector.absent)),
        )

    def _named_outright(self) -> Iterator[str]:
        """Yield the files that an entry of `files` or `extra_files` asks for by their own name."""
        for layout in (self.layout, *self.layout.also):
            names = {posixpath.basename(each.text) for each in layout.patterns if layout.named}
            yield from (path for path in layout.matched if posixpath.basename(path) in names)


def _landing(layout: Layout, workspaces: Collection[str | None]) -> list[str]:
    return sorted({path for folder in workspaces for path, _ in landings(layout, folder)})


def _from_top(line: str) -> str:
    return line.replace(f"{WORKDIR}/", "./")


def _beyond_skills(plugin: Package) -> Iterator[str]:
    for path in plugin.paths:
        top = (relative(path, plugin.folder) or "").partition("/")[0]
        if top in _NOT_SKILLS:
            yield _NOT_SKILLS[top]


def _merged(*graphs: Mapping[str, set[str]]) -> dict[str, set[str]]:
    merged: dict[str, set[str]] = {}
    for graph in graphs:
        for path, targets in graph.items():
            merged.setdefault(path, set()).update(targets)
    return merged
