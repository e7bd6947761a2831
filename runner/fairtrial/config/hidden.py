"""What an agent must not find: configs, tests, solutions, rubrics, evals and earlier results."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from fairtrial.config.evals import eval_paths
from fairtrial.config.schema import TaskEntry
from fairtrial.config.source import CONFIG_NAMES, Source
from fairtrial.errors import ConfigError
from fairtrial.records.folder import BLAME_PATCH, SEARCH_TRIALS
from fairtrial.repo.trees import Tree, join

_OWN_FOLDER = ".fairtrial"
_TRIAL_FILE = re.compile(r"(|.*?/)trials/[^/]+__(?:base|head)__\d+/")
_OUTPUTS = (
    SEARCH_TRIALS,
    BLAME_PATCH,
    "trials",
    "charts",
    "evals",
    "report.json",
    "report.md",
    "report.html",
)


class Hidden:
    """Paths from the root. They are the same for both arms, and for every commit."""

    def __init__(self, sources: Iterable[Source], more: Iterable[str] = ()) -> None:
        """Later sources cannot hide what the first one's tree shows, such as a file under test."""
        self._more = frozenset(more)
        self._named: frozenset[str] = frozenset()
        shown: Tree | None = None
        for source in sources:
            self._named |= {path for path in _named(source) if not (shown and shown.holds(path))}
            shown = shown or source.tree
        self._by_tree: dict[Tree, frozenset[str]] = {}

    def within(self, tree: Tree, folder: str = "") -> frozenset[str]:
        """What to leave out of a folder. It may itself lie in a hidden one, beside its tests."""
        if tree not in self._by_tree:
            configs = [path for path in tree.listing if path.endswith(CONFIG_NAMES)]
            found = self._named.union(configs, self.results(tree), eval_paths(tree))
            self._by_tree[tree] = found - {""}
        paths = self._by_tree[tree]
        return paths - set(ancestors(folder)) if paths.intersection(ancestors(folder)) else paths

    def results(self, tree: Tree) -> set[str]:
        """What earlier runs wrote."""
        found = set(self._more)
        for path in tree.listing:
            if _OWN_FOLDER in path and f"/{_OWN_FOLDER}/" in f"/{path}":
                found.add(f"/{path}".partition(f"/{_OWN_FOLDER}/")[0][1:] + "/" + _OWN_FOLDER)
            elif "trials/" in path and (trial := _TRIAL_FILE.match(path)):
                found.update(trial[1] + name for name in _OUTPUTS)
            elif path.endswith("report.json") and _is_report(tree, path):
                found.update(join(posixpath.dirname(path), name) for name in _OUTPUTS)
        return {path.lstrip("/") for path in found}

    def covers(self, tree: Tree, path: str) -> bool:
        hidden = self._by_tree.get(tree) or self.within(tree)
        while path and path not in hidden:
            path = path.rpartition("/")[0]
        return bool(path)


def ancestors(path: str) -> list[str]:
    """The root, each folder on the way, and the path itself."""
    parts = path.split("/") if path else []
    return ["/".join(parts[:length]) for length in range(len(parts) + 1)]


def _is_report(tree: Tree, path: str) -> bool:
    with suppress(ConfigError):
        file = tree.read(path)
        return bool(file and all(key in file.data for key in (b'"verdict"', b'"alerts"')))
    return False


def _named(source: Source) -> Iterator[str]:
    config, tree = source.config, source.tree
    relative = [posixpath.basename(source.path), config.judge and config.judge.rubric]
    for entry in config.tasks:
        if isinstance(entry, TaskEntry):
            relative += [entry.tests, entry.solution_files, entry.rubric]
    paths = []
    for each in relative:
        with suppress(ConfigError):  # The task that names it reports this.
            paths += [join(source.folder, each)] if isinstance(each, str) else []
    for pattern in config.tasks:
        with suppress(ConfigError):
            paths += tree.glob(join(source.folder, pattern)) if isinstance(pattern, str) else []
    if config.nasde is not None:
        with suppress(ConfigError):
            inner = (
                "nasde.toml",
                ".nasde",
                "tasks",
                "variants",
                "jobs",
                "assessment_dimensions.json",
            )
            paths += [join(source.nasde_folder, name) for name in inner]
    for path in paths:
        yield path
        with suppress(ConfigError):
            yield from _targets(tree, path)


def _targets(tree: Tree, path: str) -> Iterator[str]:
    """Where a hidden path really lies, and where the links in its tests and solution lead."""
    yield tree.resolve(path)
    for name in ("tests", "solution"):
        if tree.link(join(tree.resolve(path), name)):
            yield tree.resolve(join(path, name))
