"""Tells which skill, plugin or project a file belongs to, and which paths a text may mean."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from fairtrial.agents import registry
from fairtrial.agents.claude_pointers import MANIFEST as PLUGIN_MANIFEST
from fairtrial.agents.skills import MANIFEST
from fairtrial.errors import ConfigError
from fairtrial.repo.trees import Tree

CLI_FOLDERS = frozenset(
    folder.partition("/")[0] for agent in registry.CLIS.values() for folder in agent.skill_folders
) - {".github"}
"""Such as `.claude` and `.agents`."""
_READ = {path for agent in registry.CLIS.values() for path in agent.reads}
"""Of `.github`, only what is among these belongs to a CLI."""


def folders_above(path: str) -> Iterator[str]:
    """Yield the folders that hold a path, from its own to the root."""
    while path:
        path = path.rpartition("/")[0]
        yield path


def is_within(path: str, places: frozenset[str] | set[str]) -> bool:
    """Tell whether a path is one of these files or folders, or lies in one."""
    return path in places or not places.isdisjoint(folders_above(path))


def skill_folder(tree: Tree, path: str) -> str | None:
    """Return the folder of the skill that holds a file."""
    return _nearest_with(tree, path, MANIFEST)


def plugin_folder(tree: Tree, path: str) -> str | None:
    """Return the folder of the plugin that holds a file."""
    return _nearest_with(tree, path, PLUGIN_MANIFEST)


def is_published(tree: Tree, place: str) -> bool:
    """Tell whether a place is a skill's or plugin's folder, or a file of one at the root."""
    folder = "" if not place or place in tree.listing else f"{place}/"
    return any(folder + name in tree.listing for name in (MANIFEST, PLUGIN_MANIFEST))


def project_folder(path: str) -> str | None:
    """Return the folder whose `.claude`, `.agents` or the like holds a file."""
    parts = path.split("/")
    for depth, part in enumerate(parts[:-1]):
        if part in CLI_FOLDERS or f"{part}/{parts[depth + 1]}" in _READ:
            return "/".join(parts[:depth])
    return None


def outermost_skills(paths: Iterable[str]) -> list[str]:
    """Return the folders that hold a SKILL.md. One inside another skill is a part of that one."""
    folders = {path.rpartition("/")[0] for path in paths if f"/{path}".endswith(f"/{MANIFEST}")}
    inner = folders - {""}
    return sorted(each for each in folders if inner.isdisjoint(folders_above(each)))


def is_pattern(path: str) -> bool:
    """Tell whether a path has a shell's wildcards in it."""
    return any(sign in path for sign in "*?[")


def is_outside(path: str) -> bool:
    """Tell whether a normalised path leads out of the repository."""
    return path.startswith("/") or path.partition("/")[0] == ".."


def tracked_file(tree: Tree, path: str) -> str | None:
    """Return where a file really lies. What git ignores, such as `.env`, is not found."""
    with suppress(ConfigError):
        real = tree.resolve(path)
        if real in tree.listing and tree.holds(real):
            return real
    return None


def _nearest_with(tree: Tree, path: str, name: str) -> str | None:
    for folder in folders_above(path):
        if (f"{folder}/{name}" if folder else name) in tree.listing:
            return folder
    return None
