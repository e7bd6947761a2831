"""A Harbor task, or a folder of them, as a suite that needs no fairtrial.yml."""

import glob
import posixpath
from collections.abc import Mapping
from pathlib import Path

from fairtrial.agents import registry
from fairtrial.config.schema import ConfigFile, VariantEntry
from fairtrial.config.source import Source
from fairtrial.records.run import Selection
from fairtrial.repo.trees import Tree


def dataset(
    tree: Tree, folder: Path, selection: Selection, environ: Mapping[str, str]
) -> Source | None:
    """Make up a config for a folder of Harbor tasks, or return None if it holds none."""
    if not ((folder / "task.toml").is_file() or any(folder.glob("*/task.toml"))):
        return None
    # The folder stands where a config would, so that `--config` finds the suite again.
    path = tree.path_of(folder) or "."
    config = ConfigFile(
        name=folder.resolve().name,
        tasks=[glob.escape(posixpath.basename(path))],
        variants={name: VariantEntry(agent=name) for name in _agents(selection)},
    )
    return Source(tree, path, config, environ)


def _agents(selection: Selection) -> list[str]:
    """List the agents that become variants, each under its own name.

    As in Harbor, the default is the one that costs nothing.
    """
    if selection.variants:
        return [name for name in registry.AGENTS if name != "command"]
    return [registry.agent_for_model(model) for model in selection.models] or ["oracle"]
