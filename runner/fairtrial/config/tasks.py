"""A config's tasks, in whichever format, and which arm each comes from."""

import posixpath
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Protocol

from fairtrial.config.document import parse
from fairtrial.config.eval_drafts import EvalDrafts
from fairtrial.config.eval_tasks import EvalTask
from fairtrial.config.hidden import Hidden
from fairtrial.config.inline import InlineTask
from fairtrial.config.rules import Rulebook
from fairtrial.config.schema import TaskEntry
from fairtrial.config.source import Source
from fairtrial.config.spelling import suggestion
from fairtrial.config.suite import Rule, Task
from fairtrial.config.validation import validated
from fairtrial.errors import ConfigError
from fairtrial.files import fingerprint
from fairtrial.guards import limits
from fairtrial.guards.paths import is_contained
from fairtrial.repo.trees import Tree, join

TASK_FILE = "task.yml"
"""An inline task in a folder of its own."""
_HARBOR_FILE = "task.toml"


class Draft(Protocol):
    """A task that has a name. Any member raises ConfigError if it is broken."""

    @property
    def definition(self) -> str: ...

    @property
    def rules(self) -> Sequence[Rule]:
        """Its own. `load` puts them in `Task.rules`, with the suite's."""

    def build(self, default_tree: Tree, new: bool = False) -> Task: ...


@dataclass
class _Loaded:
    outcome: Task | ConfigError

    @property
    def definition(self) -> str:
        return self._task().definition

    @property
    def rules(self) -> Sequence[Rule]:
        return self._task().rules

    def build(self, default_tree: Tree, new: bool = False) -> Task:
        return self._task()

    def _task(self) -> Task:
        if isinstance(self.outcome, ConfigError):
            raise self.outcome
        return self.outcome


@dataclass
class Tasks:
    """The tasks of one arm's config."""

    source: Source
    hidden: Hidden
    drafts: dict[str, Draft] = field(init=False, default_factory=dict)
    rulebook: Rulebook = field(init=False)
    left_out: set[str] = field(init=False, default_factory=set)
    """The evals that are broken, or that ask for what cannot be honoured."""

    def __post_init__(self) -> None:
        source = self.source
        if project := source.nasde:
            self.drafts |= {task.name: _Loaded(task) for task in project.tasks}
            self.drafts |= {name: _Loaded(error) for name, error in project.broken.items()}
        self._refuse_too_many(len(source.config.tasks))
        evals = EvalDrafts(source, self.hidden)
        for index, entry in enumerate(source.config.tasks):
            with source.at("tasks", index):
                if isinstance(entry, TaskEntry):
                    self._add(entry.name, InlineTask(entry, source, index, self.hidden))
                else:
                    for name, draft in self._folders(entry, evals.take(entry)):
                        self._add(name, draft)
        for name, case in evals.drafts().items():
            self._add(name, _Loaded(case) if isinstance(case, ConfigError) else case)
            if isinstance(case, ConfigError):
                self.left_out.add(name)
        self._refuse_too_many(0)
        for name in source.config.quarantine:
            if name not in self.drafts:
                with source.at("quarantine", name):
                    raise ConfigError(f"no task is named {name}.", suggestion(name, self.drafts))
        own = {name: _own_rules(draft) for name, draft in self.drafts.items()}
        self.rulebook = Rulebook.of(source, own)

    @cached_property
    def definitions(self) -> dict[str, str | None]:
        """None for a broken task."""
        return {name: _definition(draft) for name, draft in self.drafts.items()}

    @property
    def folders(self) -> set[str | None]:
        """Those of the workspaces, as `Task.folder` gives them."""
        found: set[str | None] = set()
        for draft in self.drafts.values():
            with suppress(ConfigError):
                found.add(draft.folder if isinstance(draft, InlineTask | EvalTask) else None)
        return found

    def _add(self, name: str, draft: Draft) -> None:
        if name in self.drafts:
            raise ConfigError(f"two tasks are named {name}.", "Rename one of them.")
        self.drafts[name] = draft

    def _folders(self, pattern: str, has_evals: bool) -> Iterator[tuple[str, Draft]]:
        folders = (_folders_among_evals if has_evals else task_folders)(self.source, pattern)
        self._refuse_too_many(len(folders))
        for folder in folders:
            try:
                yield self._in_folder(folder)
            except ConfigError as error:
                yield posixpath.basename(folder), _Loaded(error)

    def _in_folder(self, folder: str) -> tuple[str, Draft]:
        source, path = self.source, join(folder, TASK_FILE)
        file = source.tree.read(path, limits.CONFIG_BYTES)
        if file is None or source.tree.exists(join(folder, _HARBOR_FILE)):
            from fairtrial.formats.harbor.task import load_task

            task = load_task(source.tree, folder, source.harbor)
            return task.name, _Loaded(task)
        document = parse(file.data, path)
        given = document.data
        named = {"name": posixpath.basename(folder), **given} if isinstance(given, dict) else given
        entry = validated(TaskEntry, document, named)
        for key in ("tests", "solution_files", "rubric"):
            if isinstance(value := getattr(entry, key), str) and not is_contained(value):
                raise ConfigError(
                    f"{document.where([key])}: {value} lies outside the task's folder.",
                    "Move it in, where agents cannot see it.",
                )
        own = replace(source, path=path, document=document)
        return entry.name, InlineTask(entry, own, 0, self.hidden)

    def _refuse_too_many(self, more: int) -> None:
        if len(self.drafts) + more > limits.TASKS:
            with self.source.at("tasks"):
                raise ConfigError(
                    f"there are more tasks than the limit of {limits.TASKS:,}.",
                    "Split them over several configs.",
                )


def task_folders(source: Source, pattern: str) -> list[str]:
    """What a pattern matches. A folder of task folders stands for all of them."""
    tree = source.tree
    if not any(sign in pattern for sign in "*?["):
        source.find(pattern)
    folders = []
    for path in tree.glob(join(source.folder, pattern)):
        if tree.is_dir(path) and not posixpath.basename(path).startswith("."):
            markers = (_HARBOR_FILE, TASK_FILE)
            own = any(tree.exists(join(path, name)) for name in markers)
            inner = (
                [] if own else sorted(p for m in markers for p in tree.glob(join(path, f"*/{m}")))
            )
            if own or inner or "**" not in pattern:
                folders += [posixpath.dirname(each) for each in inner] or [path]
    if not folders:
        raise ConfigError(
            f"{pattern} matches no task folder.",
            "A task is a folder with task.toml (Harbor, NASDE) or task.yml, or is written inline.",
        )
    return list(dict.fromkeys(folders))


def _folders_among_evals(source: Source, pattern: str) -> list[str]:
    """Return the task folders that a pattern matches besides its evals."""
    with suppress(ConfigError):
        return [
            folder
            for folder in task_folders(source, pattern)
            if any(source.tree.exists(join(folder, name)) for name in (_HARBOR_FILE, TASK_FILE))
        ]
    return []


def _definition(draft: Draft) -> str | None:
    try:
        return draft.definition
    except ConfigError:
        return None


def _own_rules(draft: Draft) -> Sequence[Rule]:
    try:
        return draft.rules
    except ConfigError:
        return ()


def under_rules(task: Task, rules: Source, timeout: float | None, asked_for: bool) -> Task:
    """Return the task with the suite's limits and quarantine, and the command line's timeout."""
    config = rules.config
    defaults = {
        key: value
        for key, value in config.limits.model_dump(exclude_none=True).items()
        if getattr(task.environment, key) is None
    }
    return replace(
        task,
        environment=replace(task.environment, **defaults),
        steps=tuple(replace(step, seconds=timeout or step.seconds) for step in task.steps),
        fingerprint=fingerprint(task.fingerprint, defaults, timeout),
        quarantined=None if asked_for else _quarantine(task.name, rules),
    )


def _quarantine(name: str, rules: Source) -> str | None:
    entry = rules.config.quarantine.get(name)
    if entry is None:
        return None
    if entry.until < datetime.now(UTC).date():
        rules.notices.append(f"The quarantine of {name} ended on {entry.until}, so it runs again.")
        return None
    return f"{entry.reason} (until {entry.until})"
