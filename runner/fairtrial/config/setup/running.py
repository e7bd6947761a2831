"""Follows what a set-up loads or runs: hooks, MCP servers, plugins, and their scripts."""

import posixpath
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from fairtrial.agents.base import Agent, Pointer
from fairtrial.agents.skills import MANIFEST
from fairtrial.config.hidden import ancestors
from fairtrial.config.patterns import relative
from fairtrial.config.setup import places
from fairtrial.config.setup.contents import is_for_contributors
from fairtrial.config.setup.documents import is_general
from fairtrial.config.setup.scripts import loaded_by
from fairtrial.config.suite import FROM_CONFIG
from fairtrial.config.under_test import Collector
from fairtrial.guards.text import one_line
from fairtrial.records.parts import LoadFailure

_KINDS = {"hook": "hook", "mcp": "MCP server", "plugin": "plugin", "skill": "skill"}


@dataclass
class Running:
    """Adds to a collector whatever its files make the CLI load or run."""

    collector: Collector
    agent: Agent
    workspaces: Collection[str | None]
    found: list[tuple[Pointer, list[str]]] = field(default_factory=list)
    """Each pointer, with the files that it leads to."""
    edges: dict[str, set[str]] = field(default_factory=dict)
    """For each file, those that it loads or runs."""
    failures: list[LoadFailure] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    _asked: set[str] = field(default_factory=set)
    _scripts: set[str] = field(default_factory=set)

    def follow_files(self) -> None:
        """Follow the pointers of every file so far, and of those that they bring in."""
        files = self.collector.files
        while waiting := [path for path in files if path not in self._asked]:
            self._asked.update(waiting)
            for path in filter(self._is_read_as_settings, waiting):
                text = files[path].text_as_saved
                for pointer in self.agent.pointers(path, text, self.collector.text):
                    self.follow(pointer, path)

    def follow(self, pointer: Pointer, origin: str = FROM_CONFIG) -> None:
        """Follow one pointer. The paths of one from the config start at a workspace's top."""
        if not pointer.enabled:
            return
        starts = self._tops() if origin == FROM_CONFIG else [""]
        targets = []
        for written in dict.fromkeys([*pointer.paths, *pointer.words]):
            paths = [posixpath.normpath(posixpath.join(start, written)) for start in starts]
            files = [file for path in paths for file in self._files(pointer, written, path)]
            targets += [file for file in files if self.collector.admit(file)]
            if not files and written in pointer.required:
                self._report(pointer, origin, written, paths)
        self.found.append((pointer, targets))
        self.edges.setdefault(origin, set()).update(targets)
        if pointer.words:
            self._follow_scripts(targets)
        if pointer.problem:
            self._fail(pointer, pointer.problem)
            self.notices.append(f"{_label(pointer, origin)} cannot be loaded. {pointer.problem}")

    def _tops(self) -> list[str]:
        folders = [folder for folder in self.workspaces if folder is not None]
        return sorted({self.collector.source.folder, *folders})

    def _is_read_as_settings(self, path: str) -> bool:
        """Leave out the examples in a skill, and settings in folders where no agent starts."""
        if not path.endswith((".json", ".toml", ".md")):
            return False
        if posixpath.basename(path) == MANIFEST:
            return True
        tree = self.collector.source.tree
        skill = places.skill_folder(tree, self.collector.targets.get(path, path))
        if skill and skill != places.plugin_folder(tree, path):
            return False
        return not self.is_stray_settings(path)

    def is_stray_settings(self, path: str) -> bool:
        """Tell whether a file is a CLI's settings for a folder in which no agent starts."""
        project = places.project_folder(path)
        if project is None or not path.endswith((".json", ".toml")):
            return False
        if places.skill_folder(self.collector.source.tree, path):
            return False
        return not any(project in ancestors(top) for top in self._tops())

    def _files(self, pointer: Pointer, written: str, path: str) -> Iterator[str]:
        collector = self.collector
        if places.is_outside(path):
            return
        if written not in pointer.paths:
            if not is_general(path) and collector.is_visible_file(path):
                yield path
            return
        for file in collector.tracked(path):
            if path != pointer.folder or not is_for_contributors(relative(file, path) or ""):
                yield file

    def _follow_scripts(self, scripts: Sequence[str]) -> None:
        collector, waiting = self.collector, list(scripts)
        while waiting:
            path = waiting.pop()
            if path in self._scripts:
                continue
            self._scripts.add(path)
            plugin = places.plugin_folder(collector.source.tree, path)
            roots = [places.project_folder(path) or "", *filter(None, [plugin])]
            for target in loaded_by(path, collector.files[path].text, roots):
                if collector.is_visible_file(target) and collector.admit(target):
                    self.edges.setdefault(path, set()).add(target)
                    waiting.append(target)

    def _report(self, pointer: Pointer, origin: str, written: str, paths: list[str]) -> None:
        """Say why a file that a pointer needs is not there."""
        collector, tree = self.collector, self.collector.source.tree
        inside = [path for path in paths if not places.is_outside(path)]
        if any(map(collector.lacks_submodule, inside)):
            return
        if not inside:
            problem = "lies outside the repository, so it is not followed"
        elif any(collector.is_hidden(path) for path in inside):
            problem = "is hidden from agents, so it is not followed"
        elif any(tree.holds(path) for path in inside):
            return
        else:
            problem = "is not in the repository"
            # A task's image or `setup` may bring what the config's own commands run.
            if origin != FROM_CONFIG:
                self._fail(pointer, f"{written} {problem}.")
        self.notices.append(
            f"{_label(pointer, origin)} needs {one_line(written)}, which {problem}."
        )

    def _fail(self, pointer: Pointer, detail: str) -> None:
        self.failures.append(LoadFailure(kind=pointer.kind, name=pointer.name, detail=detail))


def _label(pointer: Pointer, origin: str) -> str:
    name = one_line(pointer.name, 120)
    if pointer.kind == "settings" and (pointer.name == origin or pointer.problem):
        return name
    label = f"The {_KINDS.get(pointer.kind, 'setting')} {name}"
    return label if origin == FROM_CONFIG else f"{label} in {origin}"
