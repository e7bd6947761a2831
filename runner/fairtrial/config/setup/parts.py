"""Describes a set-up for the report: its parts, their digests, and what was watched."""

import posixpath
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from fairtrial.agents.base import Pointer
from fairtrial.agents.skills import MANIFEST
from fairtrial.config.setup import places
from fairtrial.config.setup.documents import is_general
from fairtrial.config.setup.published import Package
from fairtrial.config.under_test import Collector
from fairtrial.files import fingerprint
from fairtrial.records.parts import part_key

Edges = Mapping[str, Collection[str]]
_MOST_NAMED = 8


def part_digests(
    collector: Collector,
    pointers: Sequence[tuple[Pointer, Sequence[str]]],
    packages: Sequence[Package],
    edges: Edges,
    inert: Collection[str],
) -> dict[str, str]:
    """Return a digest of each hook, MCP server, plugin and skill, with the files it reaches."""
    definitions: dict[str, set[str]] = {}
    own: dict[str, list[str]] = {}
    for pointer, targets in pointers:
        key = part_key(pointer.kind, pointer.name)
        definitions.setdefault(key, set()).add(pointer.definition)
        own.setdefault(key, []).extend(targets)
    for package in packages:
        own.setdefault(part_key(package.kind, package.name), []).extend(package.paths)
    ids = {path: file.mode + file.blob_id for path, file in collector.files.items()}
    digests = {}
    for key, paths in own.items():
        contents = sorted({ids[path] for path in reached(paths, edges) if path not in inert})
        digests[key] = fingerprint(sorted(definitions.get(key, ())), contents)
    return digests


def general_documents(collector: Collector, exempt: Collection[str], named: Edges) -> set[str]:
    """Return the READMEs, licences and the like that lie among the files under test.

    A README that its own skill names is that skill's content, and so is one in a deeper folder.
    """
    found = set()
    for path in filter(is_general, collector.files):
        folder, name = posixpath.split(path)
        skill = posixpath.join(folder, MANIFEST)
        if path in exempt:
            continue
        if skill in collector.files:
            if not (name.lower().startswith("readme") and path in named.get(skill, ())):
                found.add(path)
        elif posixpath.basename(folder) in {*places.CLI_FOLDERS, "skills", "hooks"}:
            found.add(path)
    return found


def watched(entries: Iterable[str], pointed_at: Collection[str]) -> tuple[str, ...]:
    """Return the config's entries and the files that they lead to, if many then as folders."""
    paths = sorted(pointed_at)
    depth = max((path.count("/") for path in paths), default=0)
    shown = paths
    while len(shown) > _MOST_NAMED and depth:
        groups = {path: "/".join(path.split("/")[:-1][:depth]) for path in paths}
        counts = Counter(groups.values())
        shown = sorted(
            {
                f"{counts[group]} files in {group}/" if group and counts[group] > 1 else path
                for path, group in groups.items()
            }
        )
        depth -= 1
    return tuple(dict.fromkeys([*entries, *shown]))


def reached(paths: Iterable[str], edges: Edges) -> set[str]:
    """Return these files, and all that they lead to."""
    found = set(paths)
    waiting = list(found)
    while waiting:
        for path in edges.get(waiting.pop(), ()):
            if path not in found:
                found.add(path)
                waiting.append(path)
    return found
