"""A task that is written in fairtrial.yml."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from fairtrial.config import rubrics
from fairtrial.config.committed import committed_files
from fairtrial.config.hidden import Hidden, ancestors
from fairtrial.config.rules import make_rule
from fairtrial.config.schema import TaskEntry
from fairtrial.config.session import Session
from fairtrial.config.source import Source
from fairtrial.config.suite import Check, Environment, Rule, Solution, Step, Task
from fairtrial.errors import ConfigError
from fairtrial.files import Bundle, File, fingerprint
from fairtrial.records.judgement import Guidance
from fairtrial.repo.trees import Tree, join, remote

DEFAULT_IMAGE = "python:3.13-slim"
WORKDIR = "/workspace"
PROTECTED = (
    *("tests/", "test/", "__tests__/", "testdata/"),
    *("test_*.py", "*_test.py", "*_test.go", "*.test.*", "*.spec.*", "*_spec.rb", "*.bats"),
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini"),
    *("sitecustomize.py", "usercustomize.py", "/pytest.py", "/pytest/", "/unittest.py"),
    *("jest.config.*", "jest.setup.*", "vitest.config.*", "vitest.setup.*", ".mocharc*"),
    *(".rspec", "spec_helper.rb"),
)
_EMPTY = "none"
_INSTALLED = ("node_modules", ".venv", "venv", "site-packages", "target", "vendor", "__pycache__")
_CHECK_SCRIPT = re.compile(
    r"(?<![\w./-])(?:\./)?((?:[\w.-]+/)*(?:run[-_])?(?:check|test|verify)s?\.\w+)"
)
_LOCAL_URL = re.compile(r"file:|[^:]*(/|$)")


@dataclass
class InlineTask:
    """Its definition is cheap. Only `build` touches the workspace, which may have to be fetched."""

    entry: TaskEntry
    source: Source
    index: int
    hidden: Hidden

    @cached_property
    def definition(self) -> str:
        files = ("prompt", "prompt_file", "tests", "solution_files", "rubric", "rules")
        dockerfile = self.entry.dockerfile and self._text("dockerfile")
        return fingerprint(
            self.entry.model_dump(mode="json", exclude=set(files), exclude_defaults=True),
            self._prompt,
            dockerfile,
            [bundle and bundle.digest for bundle in (self._tests, self._solution_files)],
            self._guidance.model_dump(exclude_defaults=True),
        )

    @cached_property
    def rules(self) -> list[Rule]:
        return [
            make_rule(name, entry, self.source, ("tasks", self.index, "rules", name))
            for name, entry in self.entry.rules.items()
        ]

    @property
    def folder(self) -> str | None:
        if self.entry.repo or self._is_empty:
            return None
        return join(self.source.folder, self.entry.workspace) if self.entry.workspace else ""

    @property
    def _is_empty(self) -> bool:
        """Whether it says `workspace: none`, and no folder has that name."""
        entry, source = self.entry, self.source
        said = entry.workspace == _EMPTY and not (entry.repo or entry.ref)
        return said and not source.tree.exists(join(source.folder, _EMPTY))

    def build(self, default_tree: Tree, new: bool = False) -> Task:
        """`default_tree` has the workspace, unless the task names a ref or another repository."""
        entry, definition = self.entry, self.definition
        tree, folder = self._workspace_place(default_tree, new)
        hidden = () if self.folder is None else self._hidden(tree, folder)
        workspace = tree.bundle(folder, hidden)
        context, dockerfile = self._context(tree, folder)
        variables = self.source.variables()
        with self.source.at("tasks", self.index, "check_env"):
            env = variables.each(entry.check_env)
        tests, solution_files = self._tests, self._solution_files
        if entry.commit:
            tests, solution_files = committed_files(entry.commit, folder, self.source, self.index)
        step = Step(
            prompt=self._prompt,
            seconds=entry.timeout,
            check=Check(entry.check, tests, entry.check_timeout, env=env) if entry.check else None,
            solution=Solution(entry.solution, solution_files) if entry.solution else None,
        )
        environment = Environment(
            image=None if context else entry.image or DEFAULT_IMAGE,
            context=context,
            dockerfile=dockerfile,
            workspace=workspace,
            workdir=WORKDIR,
            setup=entry.setup,
            **entry.limits.model_dump(),
        )
        protect = _default_protection(entry) if entry.protect is None else tuple(entry.protect)
        contents = [workspace.digest, context and context.digest, environment.image]
        if entry.commit:  # Its `ref` may be a name that moves.
            contents += [each and each.digest for each in (tests, solution_files)]
        return Task(
            name=entry.name,
            format="inline",
            environment=environment,
            steps=(step,),
            definition=definition,
            fingerprint=fingerprint(definition, contents, protect),
            folder=None if self.folder is None else folder,
            paths=tree.names(folder, hidden),
            protect=protect,
            expect=entry.expect,
            guidance=self._guidance,
            unset=tuple(variables.unset),
            session=Session(entry.caps.turns, entry.caps.tokens, entry.caps.time),
        )

    def _hidden(self, tree: Tree, folder: str) -> frozenset[str]:
        """A workspace or a build context may be the task's own folder."""
        own = filter(None, (self.entry.tests, self.entry.solution_files))
        paths = {self.source.path, *(join(self.source.folder, each) for each in own)}
        hidden = self.hidden.within(tree, folder)
        return hidden | {path for path in paths if hidden.isdisjoint(ancestors(path))}

    def _workspace_place(self, tree: Tree, new: bool) -> tuple[Tree, str]:
        entry, source = self.entry, self.source
        if self._is_empty:
            return Tree.empty(tree.root), ""
        with source.at("tasks", self.index, "repo" if entry.repo else "ref"):
            if entry.repo:
                tree = remote(self._url(entry.repo, new), entry.ref)
            elif entry.ref:
                tree = tree.at(entry.ref)
        with source.at("tasks", self.index, "workspace"):
            folder = join("", entry.workspace or ".") if self.folder is None else self.folder
            if new and not (entry.repo or entry.ref or tree.exists(folder)):
                tree = source.tree
            if entry.workspace and not entry.repo:
                source.find(entry.workspace, tree)
            if not tree.is_dir(folder):
                raise ConfigError(f"{entry.workspace} is not a folder.", "Name a folder.")
            folder = tree.resolve(folder)
            self._refuse_visible_answers(folder)
        source.notices += [
            f"The submodule {path} is not checked out, so it is missing from the workspace."
            for path in tree.absent_submodules
            if folder in ancestors(path)
        ]
        return tree, folder

    def _url(self, url: str, new: bool) -> str:
        if not _LOCAL_URL.match(url):
            return url
        if new:
            raise ConfigError(
                "a task that is new in a pull request cannot read a repository on this machine.",
                "Give an https or ssh URL.",
            )
        here = self.source.tree.root / self.source.folder
        return url if url.startswith("file:") else str(Path(here, url))

    def _refuse_visible_answers(self, folder: str) -> None:
        for relative in filter(None, (self.entry.tests, self.entry.solution_files)):
            path = self.source.tree.resolve(self.source.find(relative))
            if not self.entry.repo and path in ancestors(folder):
                raise ConfigError(
                    f"{relative} has to stay hidden, and it holds the workspace.",
                    "Give hidden tests and solutions a folder of their own.",
                )

    def _context(self, tree: Tree, workspace: str) -> tuple[Bundle | None, str]:
        """A context around the workspace is read at its commit, so `COPY .` gives nothing away."""
        entry, source = self.entry, self.source
        if not entry.dockerfile:
            return None, "Dockerfile"
        with source.at("tasks", self.index, "context" if entry.context else "dockerfile"):
            path = source.find(entry.dockerfile)
            folder = source.find(entry.context) if entry.context else posixpath.dirname(path)
            if self.folder is None or folder not in ancestors(workspace):
                tree = source.tree
            rest = tree.bundle(folder, self._hidden(tree, folder) | {path})
            file = source.tree.read(path)
        assert file
        inner = folder in ancestors(path)
        name = posixpath.relpath(path, folder or ".") if inner else "fairtrial.Dockerfile"

        def read() -> Iterator[tuple[str, File]]:
            yield name, file
            yield from rest

        return Bundle(fingerprint(rest.digest, name, file.blob_id), read), name

    @cached_property
    def _prompt(self) -> str:
        return self.entry.prompt or self._text("prompt_file")

    @cached_property
    def _tests(self) -> Bundle | None:
        return self._bundle("tests")

    @cached_property
    def _solution_files(self) -> Bundle | None:
        return self._bundle("solution_files")

    @cached_property
    def _guidance(self) -> Guidance:
        entry = self.entry
        with self.source.at("tasks", self.index, "rubric"):
            preset, dimensions = rubrics.read(entry.rubric, self.source)
            return Guidance(
                preset=preset,
                dimensions=dimensions,
                criteria=entry.criteria,
                ground_truth=entry.ground_truth,
                ideal_turns=entry.ideal_turns,
            )

    def _text(self, key: str) -> str:
        with self.source.at("tasks", self.index, key):
            return self.source.text(getattr(self.entry, key))

    def _bundle(self, key: str) -> Bundle | None:
        relative = getattr(self.entry, key)
        with self.source.at("tasks", self.index, key):
            return self.source.tree.bundle(self.source.find(relative)) if relative else None


def _default_protection(entry: TaskEntry) -> tuple[str, ...]:
    scripts = ["/" + path for path in _CHECK_SCRIPT.findall(entry.check or "")]
    exempt = [f"!**/{folder}/**" for folder in _INSTALLED]
    # pytest skips only some of those folders, and loads hooks from the others.
    unseen = [f"!**/{folder}/**" for folder in ("node_modules", ".venv", "venv")]
    return (*PROTECTED, *scripts, *exempt, "conftest.py", *unseen)
