"""Sorts a variant's files into those that only a skill leads to, and those that any trial meets."""

import json
import posixpath
import re
from collections.abc import Collection, Iterator, Sequence

from fairtrial.agents.pointers import FRONT_MATTER
from fairtrial.agents.skills import MANIFEST
from fairtrial.config.outline import Outline, Skill
from fairtrial.config.setup.parts import Edges, reached
from fairtrial.config.setup.published import Package
from fairtrial.config.suite import Layout
from fairtrial.files import Bundle, File, Files, fingerprint
from fairtrial.records.parts import skill_stem

_ACTIVE_KEYS = {"hooks", "mcpServers", "lspServers", "commands", "agents", "outputStyles"}
"""The keys of a plugin's or a marketplace's manifest that act on a session, skills apart."""
_PRELOADS = re.compile(r"^skills:.*(?:\n[ \t-].*)*", re.M)


def outline(
    files: Files, packages: Sequence[Package], layout: Layout, edges: Edges, settings: object
) -> Outline:
    """Return a variant's outline. `settings` is whatever else it has, as JSON values."""
    files = {path: file for path, file in files.items() if path not in layout.inert}
    own = {each.name: _own_paths(each, layout) for each in packages}
    manifests = {each.name: posixpath.join(each.folder, MANIFEST) for each in packages}
    edges = _stopping_at_skills(edges, {manifests[name]: own[name] for name in own})
    by_skill = {name: reached(paths, edges) for name, paths in own.items()}
    others = (files.keys() | edges.keys()).difference(*by_skill.values())
    imported = [path for imports in layout.imports.values() for path in imports.values()]
    preloaded = [path for name in _preloaded(files, others, own) for path in own[name]]
    general = reached([*others, *imported, *preloaded], edges)

    skills = {}
    for package in packages:
        paths = frozenset(by_skill[package.name] & files.keys())
        digest = Bundle.of({path: files[path] for path in paths}).digest
        header = _front_matter(files.get(manifests[package.name]))
        skills[package.name] = Skill(package.folder, paths, header, digest)
    contents = {path: _what_acts(path, files[path]) for path in general & files.keys()}
    acting = {path: content for path, content in contents.items() if content}
    return Outline(fingerprint(settings, acting), skills)


def _own_paths(package: Package, layout: Layout) -> set[str]:
    """Return a skill's files. One at the root does not own the instructions that lie beside it."""
    return set(package.paths).difference(() if package.folder else layout.all_matched)


def _stopping_at_skills(edges: Edges, by_manifest: dict[str, set[str]]) -> Edges:
    """Drop the edges that lead into a whole skill, since opening it shows as using it."""
    return {
        source: set(targets).difference(*(by_manifest.get(path, ()) for path in targets))
        for source, targets in edges.items()
    }


def _preloaded(files: Files, paths: Collection[str], names: Collection[str]) -> set[str]:
    """Return the skills that a sub-agent's front matter loads without any call."""
    headers = (_front_matter(files.get(path)) for path in paths if path.endswith(".md"))
    lists = " ".join(found for header in headers for found in _PRELOADS.findall(header))
    words = set(re.findall(r"[\w.-]+", lists))
    return {name for name in names if skill_stem(name) in words}


def _front_matter(file: File | None) -> str:
    found = file and FRONT_MATTER.match(file.text)
    return (found[1] or "").replace("\r\n", "\n") if found else ""


def _what_acts(path: str, file: File) -> object:
    """Return a file's digest, or of a manifest only what acts. Its version moves with any skill."""
    if posixpath.basename(posixpath.dirname(path)) != ".claude-plugin":
        return file.mode + file.blob_id
    try:
        return list(_active_values(json.loads(file.text)))
    except (ValueError, RecursionError):
        return file.blob_id


def _active_values(value: object) -> Iterator[object]:
    if isinstance(value, list):
        for each in value:
            yield from _active_values(each)
    elif isinstance(value, dict):
        yield from ([key, each] for key, each in value.items() if key in _ACTIVE_KEYS)
        yield from _active_values(value.get("plugins"))
