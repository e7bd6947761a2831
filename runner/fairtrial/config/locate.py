"""Finds the config, and the tree that it lies in."""

import os
import posixpath
from pathlib import Path

from fairtrial.config.source import CONFIG_NAMES, NASDE_CONFIG
from fairtrial.errors import ConfigError
from fairtrial.remedies import Remedy
from fairtrial.repo.trees import Tree, join

_NAMES = (*CONFIG_NAMES, NASDE_CONFIG)


def locate(directory: Path, config: Path | None, head: str | None) -> tuple[Tree, str | None]:
    """The head's tree, and the config's path in it: the one named, or the nearest above."""
    if not directory.is_dir():
        raise ConfigError(f"{directory} is not a folder.", "Check the path.")
    target = Path(os.path.normpath(directory.resolve() / (config or "")))
    folder = (target if target.is_dir() else target.parent).resolve()
    tree = Tree.around(folder)
    inner = tree.path_of(folder)
    if head:
        tree = tree.at(head)
    elif tree.git and inner and folder.is_dir() and tree.git.ignores(inner):
        tree, inner = Tree(folder), ""
    if config and not target.is_dir():
        return tree, join(inner, target.name)
    folders = [inner]
    while folders[-1] and not config:
        folders.append(join(folders[-1], ".."))
    paths = (join(folder, name) for folder in folders for name in _NAMES)
    if tree.git:
        return tree, next(filter(tree.exists, paths), None)
    # Listing a folder that turns out to have no config, such as a home folder, could take minutes.
    return tree, next((path for path in paths if (tree.root / path).is_file()), None)


def earlier_path(path: str, head: Tree, base: Tree) -> str:
    """Where the base has this config, so that renaming or moving it does not shed its rules."""
    if base.exists(path):
        return path
    folder, name = posixpath.split(path)
    beside = [join(folder, each) for each in _NAMES] if name in _NAMES else []
    if shadowed := next(filter(base.exists, beside), None):
        return shadowed
    gone = [
        each
        for each in base.listing
        if posixpath.basename(each) in (*_NAMES, name) and not head.holds(each)
    ]
    return gone[0] if len(gone) == 1 else path


def missing(directory: Path, config: Path | None, head: str | None) -> ConfigError:
    where = f" at {head}" if head else ""
    if config and not (directory / config).is_dir():
        cause = f"{config} does not exist{where}."
    else:
        cause = f"{(directory / (config or '')).resolve()} has no fairtrial.yml{where}."
    return ConfigError(cause, Remedy.NAME_A_CONFIG)
