"""A task's hidden tests and solution, where they are files of a commit."""

from fairtrial.config.source import Source
from fairtrial.config.task_schema import CommitEntry
from fairtrial.errors import ConfigError
from fairtrial.files import Bundle
from fairtrial.repo.trees import Tree, join


def committed_files(
    entry: CommitEntry, folder: str, source: Source, index: int
) -> tuple[Bundle | None, Bundle | None]:
    """Read the commit's `tests` and its `solution_files`. `folder` is the task's workspace."""
    with source.at("tasks", index, "commit"):
        tree = source.tree.at(entry.ref)
        return _read(tree, folder, entry.tests), _read(tree, folder, entry.solution_files)


def _read(tree: Tree, folder: str, paths: list[str]) -> Bundle | None:
    files = {}
    for path in [join("", each) for each in paths]:
        if not (file := tree.read(join(folder, path))):
            raise ConfigError(
                f"the commit has no file {path}.", "Give its path from the top of the workspace."
            )
        files[path] = file
    return Bundle.of(files) if files else None
