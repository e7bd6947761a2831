"""Finds eval files and case folders, and reads their cases."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from fairtrial.config.evals import CASE_FILES, eval_paths, is_eval_file
from fairtrial.config.setup.documents import is_document
from fairtrial.config.setup.places import folders_above, is_within
from fairtrial.errors import ConfigError
from fairtrial.files import INSTALLED_FOLDERS
from fairtrial.formats.evals.case import Case, CaseError, slug
from fairtrial.formats.evals.owners import Owner, owners_in
from fairtrial.formats.evals.plugin_case import PluginCase
from fairtrial.formats.evals.skill_creator import EvalFile
from fairtrial.repo.trees import Tree, join

_TASK_MARKERS = ("task.toml", "task.yml")
_NO_CASES = ("results", "mocks")


@dataclass(frozen=True)
class Found:
    name: str
    """As a task."""
    owner: Owner
    case: Case | CaseError


def places_matching(tree: Tree, pattern: str) -> list[str]:
    """Return the eval files and case folders that a pattern names, itself or by a folder above."""
    found = []
    for path in tree.glob(pattern):
        folder, name = posixpath.split(path)
        if not tree.is_dir(path):
            if name in CASE_FILES and _is_case(tree, folder):
                found.append(folder)
            elif pattern.endswith(".json") or is_eval_file(path):
                found.append(path)
        elif _is_case(tree, path):
            found.append(path)
        elif name == "evals" or is_within(path, eval_paths(tree)):
            found += _places_under(tree, path)
    folders = set(found)
    outermost = (each for each in dict.fromkeys(found) if folders.isdisjoint(folders_above(each)))
    return [each for each in outermost if not _is_in_a_task(tree, each)]


def _is_in_a_task(tree: Tree, path: str) -> bool:
    folders = filter(None, (path, *folders_above(path)))
    return any(f"{folder}/{name}" in tree.listing for folder in folders for name in _TASK_MARKERS)


def _is_case(tree: Tree, folder: str) -> bool:
    return any(join(folder, name) in tree.listing for name in CASE_FILES)


def passed_over(tree: Tree, pattern: str) -> Iterator[str]:
    """Yield what looks like cases in the evals folders that a pattern names, whatever its name."""
    for top in tree.glob(pattern):
        if posixpath.basename(top) != "evals" or not tree.is_dir(top):
            continue
        for path in tree.paths(top):
            folder, name = posixpath.split(path)
            case = posixpath.dirname(folder)
            is_grader = posixpath.basename(folder) == "graders" and name.endswith(".md")
            if is_grader and not (case == top or _is_case(tree, case) or _is_in_a_task(tree, case)):
                yield case
            is_candidate = name.endswith(".json") and (folder == top or is_eval_file(path))
            if is_candidate and EvalFile(tree, path).has_cases:
                yield path


def _places_under(tree: Tree, top: str) -> Iterator[str]:
    for path in tree.paths(top):
        folder, name = posixpath.split(path)
        first = path.removeprefix(tree.resolve(top) + "/").partition("/")[0]
        if name in CASE_FILES and first not in _NO_CASES and _is_case(tree, folder):
            yield folder
        elif first == name and is_eval_file(path):
            yield path


@lru_cache(maxsize=8)
def patterns_in(tree: Tree) -> tuple[str, ...]:
    """Return `tasks` patterns for the evals of a tree's skills and plugins, and of later ones."""
    patterns, hidden = [], eval_paths(tree)
    for path in sorted(hidden):
        above = posixpath.dirname(path)
        is_own = is_document(join(above, "x.md")) and set(INSTALLED_FOLDERS).isdisjoint(
            path.split("/")
        )
        if not is_own or is_within(above, hidden) or path.endswith("-workspace"):
            continue
        if any(_is_owned(tree, place) for place in places_matching(tree, path)):
            general = re.sub(r"(?<=/)[^/]+(?=/[^/]+$)", "*", path)
            patterns.append(re.sub(r"^(plugins|packages)/[^/]+/", r"\1/*/", general))
    return tuple(dict.fromkeys(patterns))


def _is_owned(tree: Tree, place: str) -> bool:
    owners = owners_in(tree)
    if tree.is_dir(place):
        owner = owners.of_plugin_case(place)
    else:
        owner = owners.of_path(place)
        owner = owner if owner.names else owners.of_path(place, EvalFile(tree, place).skill_name)
    return bool(owner.names or owner.plugin)


def cases_at(tree: Tree, place: str) -> list[Found]:
    """Return the cases of an eval file or a case folder. One that is broken comes as its error."""
    return [_plugin_case(tree, place)] if tree.is_dir(place) else _file_cases(tree, place)


def _file_cases(tree: Tree, path: str) -> list[Found]:
    file = EvalFile(tree, path)
    owner = owners_in(tree).of_path(path, file.skill_name)
    try:
        cases = file.cases(owner.folder)
    except ConfigError as error:
        cases = [(slug(posixpath.basename(path)), CaseError(error.cause, error.remedy))]
    found = []
    for name, case in cases:
        if isinstance(case, Case) and case.is_trigger and not owner.names:
            cause = f"{path}, case {name}: there is no telling which skill it should trigger."
            case = CaseError(cause, "Move the file into the skill, or give it a `skill_name`.")
        found.append(Found(f"{owner.label}.{name}", owner, case))
    return found


def _plugin_case(tree: Tree, folder: str) -> Found:
    owner, hidden = owners_in(tree).of_plugin_case(folder), eval_paths(tree)
    tops = [each for each in folders_above(folder) if each in hidden or each.endswith("evals")]
    reader = PluginCase(tree, folder, tops[0] if tops else posixpath.dirname(folder), owner)
    name = f"{owner.label}.{reader.name}"
    try:
        case = reader.case()
    except ConfigError as error:
        return Found(name, owner, CaseError(error.cause, error.remedy))
    return Found(name, _narrowed(tree, owner, case), case)


def _narrowed(tree: Tree, owner: Owner, case: Case) -> Owner:
    """Return the one skill of a plugin that a case's graders name, or else the owner as it is."""
    if owner.names or owner.plugin_folder is None:
        return owner
    words = {word for each in case.skill_patterns for word in re.findall(r"\w[\w-]*", each)}
    skills = owners_in(tree).skills_of(owner.plugin_folder)
    named = [skill for skill in skills if skill.names[-1] in words]
    return replace(named[0], label=owner.label) if len(named) == 1 else owner
