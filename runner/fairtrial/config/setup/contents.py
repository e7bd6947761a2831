"""Decides which files of its folder a published skill or plugin is made of.

A repository that is itself a skill or a plugin also holds its own tests, CI files and perhaps a
product's source. None of that is installed, so editing it starts no agent.
"""

import posixpath
from collections.abc import Collection, Iterator

from fairtrial.agents import registry
from fairtrial.agents.claude_pointers import MARKETPLACE
from fairtrial.config.patterns import relative
from fairtrial.config.setup.documents import is_document, is_general, mentions
from fairtrial.config.setup.places import is_within, tracked_file
from fairtrial.config.setup.scripts import loaded_by
from fairtrial.config.under_test import Collector

SKILL_PARTS = frozenset(
    ["SKILL.md", "references", "reference", "scripts", "assets", "templates", "resources"]
)
PLUGIN_PARTS = frozenset(
    [
        *(".claude-plugin", "SKILL.md", "skills", "commands", "agents", "hooks", "bin"),
        *(".mcp.json", ".lsp.json", "settings.json", "output-styles", "monitors", "workflows"),
    ]
)
_FOR_CONTRIBUTORS = {"tests", "test", "__tests__", "CONTRIBUTING.md", "Makefile", "CLAUDE.local.md"}
_FOR_CONTRIBUTORS |= {agent.instruction_file or "" for agent in registry.CLIS.values()}
_FOR_CONTRIBUTORS |= {"WARP.md", "QWEN.md", "CRUSH.md", "AGENT.md", "AGENTS.override.md"}
_ABOUT_THE_REPOSITORY = {"docs", "doc", "examples"}
_SOURCE = {"src", "packages", "crates", "cmd", "internal"}
_PROJECT_FILES = {"pyproject.toml", "setup.py", "package.json", "Cargo.toml", "go.mod"}


def is_for_contributors(inner: str) -> bool:
    """Tell whether a path in a plugin's folder serves its authors, and not the agent."""
    top = inner.partition("/")[0]
    if inner == MARKETPLACE:
        return True
    if top in PLUGIN_PARTS:
        return False
    return top.startswith(".") or top in _FOR_CONTRIBUTORS or is_general(top)


def installed_files(
    collector: Collector,
    folder: str,
    parts: Collection[str],
    workspaces: Collection[str | None],
    *,
    only_parts: bool = False,
) -> list[str]:
    """Return the files of a plugin, or of a skill at the root, by their paths from the root.

    They are its `parts`, and whatever those name. Unless the repository is also a product, so is
    everything else that is not plainly for contributors.
    """
    inner = {path: relative(path, folder) or "" for path in collector.expand(folder)}
    tops = {each.partition("/")[0] for each in inner.values()}
    is_product = not folder and not tops.isdisjoint(_PROJECT_FILES | _SOURCE)
    own_parts = frozenset(parts)
    fixtures = frozenset(each for each in workspaces if each and relative(each, folder))
    chosen = []
    for path, each in inner.items():
        if each == MARKETPLACE:
            continue
        if is_within(each, own_parts):
            chosen.append(path)
        elif only_parts or is_product or is_for_contributors(each) or is_within(path, fixtures):
            continue
        elif folder or each.partition("/")[0] not in _ABOUT_THE_REPOSITORY:
            chosen.append(path)
    rest = inner.keys() - set(chosen)
    for path in chosen:  # The list grows as the loop runs.
        named = rest.intersection(_named(collector, path, folder)) if rest else set()
        chosen += sorted(named)
        rest -= named
    return sorted(chosen)


def _named(collector: Collector, path: str, folder: str) -> Iterator[str]:
    """Yield the files of a skill's or plugin's folder that one of its files needs."""
    tree = collector.source.tree
    if not path.endswith((".md", ".json", ".py", "js", ".ts", "sh")) and "." in path[-6:]:
        return
    text = collector.text(path) or ""
    yield from loaded_by(path, text, [folder])
    for pointer in registry.find("claude").pointers(path, text, collector.text):
        if pointer.enabled:
            yield from pointer.words
            yield from (each for named in pointer.paths for each in collector.tracked(named))
    for mention in mentions(text) if is_document(path) else ():
        for start in (posixpath.dirname(path), folder):
            target = posixpath.normpath(posixpath.join(start, mention.path))
            inner = relative(target, folder)
            if not inner:
                continue
            top = inner.partition("/")[0]
            meant = mention.rooted or (mention.linked and not is_general(target))
            if tracked_file(tree, target):
                if meant or not (is_for_contributors(inner) or top in _SOURCE):
                    yield target
                break
            if mention.rooted:
                yield from collector.tracked(target)
