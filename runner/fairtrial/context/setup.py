"""The files that a variant gives its CLI for one task, in the workspace and in the home folder."""

import posixpath
from dataclasses import dataclass
from functools import cached_property

from fairtrial.agents.base import Agent
from fairtrial.agents.installed import MANIFEST
from fairtrial.agents.pointers import front_matter
from fairtrial.agents.registry import find
from fairtrial.config.overlay import overlay
from fairtrial.config.suite import Task, Variant
from fairtrial.files import File, Files
from fairtrial.records.parts import part_key

HOME = "~"
"""Stands for the CLI's own folder at the start of a path."""


@dataclass(frozen=True)
class Skill:
    path: str
    names: tuple[str, ...]
    """Its folder's, and the one in its front matter."""
    description: str
    plugin: str = ""

    @property
    def name(self) -> str:
        return f"{self.plugin}:{self.names[0]}" if self.plugin else self.names[0]


@dataclass(frozen=True)
class Setup:
    variant: Variant
    task: Task

    @property
    def agent(self) -> Agent:
        return find(self.variant.settings.agent)

    @cached_property
    def files(self) -> Files:
        """By path in the workspace, or under `~/skills` and `~/plugins`."""
        settings = self.variant.settings
        files = dict(overlay(self.variant, self.task).files)
        for kind, packages in (("skills", settings.skills), ("plugins", settings.plugins)):
            for name, inside in packages.items():
                files |= {f"{HOME}/{kind}/{name}/{path}": file for path, file in inside.items()}
        return files

    @property
    def instructions(self) -> list[str]:
        """The paths of the instruction files at the workspace's top."""
        names = (pattern.removeprefix("/") for pattern in self.agent.reads)
        return [name for name in names if name.endswith(".md") and name in self.files]

    @cached_property
    def skills(self) -> list[Skill]:
        """Those that lie where the CLI looks when it starts."""
        folders = (*self.agent.skill_folders, f"{HOME}/skills")
        plugins = {f"{HOME}/plugins/{name}": name for name in self.variant.settings.plugins}
        for pointer in self.agent.workspace_pointers(self.files):
            if pointer.kind == "plugin" and pointer.enabled and pointer.folder is not None:
                plugins[posixpath.join(pointer.folder, "skills")] = pointer.name
        found: dict[str, Skill] = {}
        for path, file in sorted(self.files.items()):
            folder, name = posixpath.split(path)
            plugin = next((n for top, n in plugins.items() if path.startswith(f"{top}/")), "")
            if name == MANIFEST and (plugin or posixpath.dirname(folder) in folders):
                fields, own = front_matter(file.text), posixpath.basename(folder)
                names = own, fields.text("name") or own
                skill = Skill(path, names, fields.text("description"), plugin)
                found.setdefault(skill.name, skill)
        return list(found.values())

    @property
    def copies_of_skills(self) -> dict[str, str]:
        """The path of each skill, by the paths of its copies in the CLI's folders of skills."""
        return {
            copy: skill.path
            for skill in self.skills
            for folder in self.agent.skill_folders
            if self.files.get(copy := f"{folder}/{skill.names[0]}/{MANIFEST}")
            == self.files[skill.path]
        }

    @cached_property
    def remote_parts(self) -> set[str]:
        """The keys of the servers and plugins that cannot load without a network."""
        servers = (*self.variant.settings.mcp_servers, *self.task.mcp_servers)
        return {part_key("mcp", each.name) for each in servers if each.url} | {
            part_key(each.kind, each.name)
            for each in self.agent.workspace_pointers(self.files)
            if not each.problem and (each.url or (each.kind == "plugin" and each.folder is None))
        }

    def origin(self, path: str) -> str:
        """Return a file's path in the repository, where it may have had another."""
        own = posixpath.join(self.task.folder or "", path)
        file: File | None = self.files.get(path)
        same = [each for each, other in self.variant.files.items() if other == file]
        if own in same or not same:
            return own if same else path
        return max(same, key=lambda each: len(posixpath.commonprefix([each[::-1], path[::-1]])))
