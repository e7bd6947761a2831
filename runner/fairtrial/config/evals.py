"""Finds the evals that authors keep beside their skills and plugins. They hold the answers."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from fairtrial.agents.claude_pointers import MANIFEST as PLUGIN_MANIFEST
from fairtrial.agents.events import Fields
from fairtrial.agents.skills import MANIFEST
from fairtrial.config.patterns import relative
from fairtrial.config.setup.places import is_published
from fairtrial.errors import ConfigError
from fairtrial.guards import limits
from fairtrial.repo.trees import Tree, join

CASE_FILES = ("prompt.md", "case.yaml")
"""Either makes a folder a case of `claude plugin eval`."""

_ANYWHERE = re.compile(r"evals\.json|trigger[-_](evals?|queries)\.json")
_BESIDE_A_SKILL = re.compile(r"evals([-_][\w-]+)?|EVALS?\.md|evals?[-_](set|queries)\.json")
_TRIGGER_SET = re.compile(r"trigger[\w-]*\.json|evals?[-_](set|queries)\.json")
_CASE_FILE = re.compile(r"((?:.*/)?evals/.+)/(?:case\.yaml|graders/[^/]+\.md)")
_RESULTS = re.compile(r"(.*-workspace)/iteration-\d+/.+/(?:eval_metadata|grading)\.json")


def is_eval_file(path: str) -> bool:
    """Tell by its name whether a file among evals holds skill-creator's cases or a trigger set."""
    name = posixpath.basename(path)
    return bool(_ANYWHERE.fullmatch(name) or _TRIGGER_SET.fullmatch(name))


@lru_cache(maxsize=8)
def eval_paths(tree: Tree) -> frozenset[str]:
    """Return the files and folders that hold evals, trigger sets or their answers."""
    found: set[str] = set()
    for path in tree.listing:
        if "eval" in path or "EVAL" in path or "trigger" in path:
            found.update(_holding(tree, path))
        # skill-creator keeps its runs beside the skill, with the assertions and passing answers.
        if results := "-workspace/" in path and _RESULTS.fullmatch(path):
            found.add(results[1])
        if path.endswith(PLUGIN_MANIFEST):
            with suppress(ConfigError):
                found.update(_moved_by_manifest(tree, path))
    # A skill about evals may itself be named so.
    return frozenset(path for path in found if path and f"{path}/{MANIFEST}" not in tree.listing)


def _holding(tree: Tree, path: str) -> Iterator[str]:
    folder, name = posixpath.split(path)
    if _ANYWHERE.fullmatch(name):
        yield path
        if posixpath.basename(folder) == "evals":
            yield folder
    if case := _CASE_FILE.fullmatch(path):
        yield case[1]
    parts = path.split("/")
    for depth, part in enumerate(parts):
        if _BESIDE_A_SKILL.fullmatch(part) and is_published(tree, "/".join(parts[:depth])):
            yield "/".join(parts[: depth + 1])


def _moved_by_manifest(tree: Tree, path: str) -> Iterator[str]:
    file = tree.read(path, limits.CONFIG_BYTES)
    moved = Fields.parse(file.text)["experimental"].text("evals") if file else ""
    plugin = path.removesuffix(PLUGIN_MANIFEST).rstrip("/")
    folder = join(plugin, moved)
    if relative(folder, plugin) not in (None, "", "skills"):
        yield folder
