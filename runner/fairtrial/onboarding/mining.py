"""Turns a commit into a task, and keeps those whose tests fail before it and pass after it."""

import posixpath
import re
import shlex
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, as_completed
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import filterfalse
from typing import Any

from fairtrial.config.hidden import Hidden
from fairtrial.config.inline import PROTECTED, InlineTask
from fairtrial.config.schema import TaskEntry
from fairtrial.config.source import Source
from fairtrial.config.suite import Task
from fairtrial.config.tasks import under_rules
from fairtrial.engine.validity import Finding, examine
from fairtrial.engine.workbench import Workbench
from fairtrial.errors import ConfigError
from fairtrial.files import Bundle, File, Files
from fairtrial.guards.paths import matcher
from fairtrial.guards.text import end_of
from fairtrial.onboarding import interface
from fairtrial.onboarding.choosing import FAIL_AFTER, PASS_BEFORE, Chooser, last_error
from fairtrial.onboarding.commits import (
    Commit,
    grading_warnings,
    is_test,
    is_unicode,
    prompt_warnings,
)
from fairtrial.onboarding.ecosystems import Ecosystem, Read
from fairtrial.onboarding.messages import release_note
from fairtrial.onboarding.runners import runner_for
from fairtrial.onboarding.toolchains import Toolchain, toolchain
from fairtrial.repo.trees import Tree, join
from fairtrial.sandbox.base import BuildError
from fairtrial.trials.runner import TrialRunner

DOCKERFILE = "Dockerfile"
_COPY_SOLUTION = 'cp -R "$FAIRTRIAL_SOLUTION/." .'
_DROPPED = {"the solution fails": FAIL_AFTER, "doing nothing passes": PASS_BEFORE}


@dataclass(frozen=True)
class Proposal:
    entry: dict[str, Any]
    """The keys of its task.yml, but for those that hold paths from there."""
    tests: Files
    solution: Files
    warnings: list[str]
    dockerfile: File | None
    manifests: Files = field(default_factory=dict)
    """The project's files that the Dockerfile copies."""


@dataclass(frozen=True)
class Outcome:
    commit: Commit
    kept: Proposal | None = None
    dropped: str = ""


@dataclass(frozen=True)
class Miner:
    source: Source
    hidden: Hidden
    folder: str
    ecosystem: Ecosystem | None
    command: str | None = None
    image: str | None = None
    setup: str | None = None
    on_step: Callable[[Commit, str], None] = lambda commit, step: None
    """Is told, from any thread, of each slow step as it starts."""
    _suite_is_slow: threading.Event = field(default_factory=threading.Event, init=False)

    def outcomes(
        self, commits: Iterable[Commit], bench: Workbench, repeats: int, wanted: int
    ) -> Iterator[Outcome]:
        """Tries no more at once than could still be needed."""
        waiting: set[Future[Outcome]] = set()
        for commit in commits:
            while waiting and len(waiting) >= min(bench.jobs, wanted):
                first = next(as_completed(waiting))
                waiting.remove(first)
                wanted -= bool(first.result().kept)
                yield first.result()
            if not wanted:
                return
            if reason := commit.unfit():
                yield Outcome(commit, dropped=reason)
            else:
                waiting.add(bench.start(partial(self._try, commit, repeats)))
        yield from (each.result() for each in as_completed(waiting))

    def _try(self, commit: Commit, repeats: int, runner: TrialRunner) -> Outcome:
        tree = Tree(self.source.tree.root, self.source.tree.git)
        try:
            before, after = tree.at(commit.parent or ""), tree.at(commit.id)
            proposal = self._proposal(commit, before, after)
            self.on_step(commit, "building")
            runner.resources.workspaces.image(self._task(proposal, tree))
            self.on_step(commit, "choosing its tests")
            chooser = self._chooser(commit, proposal, tree, runner)
            proposal = self._with_check(commit, proposal, before, chooser)
            self.on_step(commit, "checking the task")
            finding = examine(runner, self._task(proposal, tree), 1, hasty=True)
            # Choosing and that trial have each run the tests once on each side.
            for _ in range(0 if finding.faulty else repeats - 2):
                chooser.repeat(proposal.entry["check"])
        except BuildError as error:
            return Outcome(commit, dropped=f"it does not build: {_build_fault(error)}")
        except ConfigError as error:
            return Outcome(commit, dropped=error.cause.rstrip("."))
        return _settled(commit, proposal, finding)

    def _proposal(self, commit: Commit, before: Tree, after: Tree) -> Proposal:
        """Return the task, with a check that is still to be chosen."""
        old, new = (self._files(each, commit.source) for each in (before, after))
        old_tests, tests = (self._files(each, commit.tests) for each in (before, after))
        if not tests:
            raise ConfigError("it only removes tests")
        steps = [_COPY_SOLUTION] if new else []
        if removed := [path for path in old if path not in new]:
            steps.append(f"rm -f -- {shlex.join(removed)}")
        note = release_note(*(self._files(each, commit.changelogs) for each in (before, after)))
        needed = interface.needed(old, new, old_tests, tests)
        asked = commit.prompt + (f"\nIts release note:\n\n{note}\n" if note else "")
        warnings = list(prompt_warnings(f"{commit.message}\n{note}", old, new, tests))
        warnings += grading_warnings(old_tests, tests, len(needed.texts))
        image, tools = self._environment(self._reader(before))
        entry = {
            "name": commit.name,
            "prompt": f"{asked}{needed.told()}\nTests that pass now must still pass.\n",
            "ref": commit.parent,
            "commit": {"ref": commit.id, "tests": list(tests), "solution_files": list(new)},
            "setup": tools.setup,
            "check": "false",
            "solution": " && ".join(steps),
        }
        recipe = image and tools.dockerfile(image, with_git=not self.image)
        dockerfile = File(recipe.encode()) if recipe and recipe.count("\n") > 1 else None
        entry["image"] = None if dockerfile else image
        given = {key: value for key, value in entry.items() if value}
        return Proposal(
            given, tests, new, warnings, dockerfile, self._files(before, tools.manifests)
        )

    def _chooser(
        self, commit: Commit, proposal: Proposal, tree: Tree, runner: TrialRunner
    ) -> Chooser:
        task, read = self._task(proposal, tree), self._reader(tree.at(commit.parent or ""))
        solution = {path: proposal.solution.get(path) for path in commit.source}
        tests = runner_for(self.ecosystem, self.command, read)
        return Chooser(runner.resources, task, tests, solution, self._suite_is_slow)

    def _with_check(
        self, commit: Commit, proposal: Proposal, before: Tree, chooser: Chooser
    ) -> Proposal:
        own = chooser.runner.runnable(list(proposal.tests))
        kinds = tuple(posixpath.splitext(path)[1] for path in own)
        others = sorted(set(filter(is_test, chooser.task.paths)) - set(commit.tests))
        others = [path for path in others if path.endswith(kinds) and is_unicode(path)]
        check = chooser.check(self._files(before, commit.tests), proposal.tests, others)
        # As hidden tests, those that nothing protects are put back before the check too.
        exposed = self._files(before, filterfalse(matcher(PROTECTED), others))
        named = proposal.entry["commit"] | {"tests": [*proposal.tests, *exposed]}
        entry = proposal.entry | {"commit": named, "check": check}
        return replace(proposal, entry=entry, warnings=[*proposal.warnings, *chooser.warnings])

    def _files(self, tree: Tree, paths: Iterable[str]) -> Files:
        found = {path: tree.read(join(self.folder, path)) for path in paths}
        return {path: file for path, file in found.items() if file}

    def _reader(self, tree: Tree) -> Read:
        def read(name: str) -> str | None:
            file = tree.read(join(self.folder, name))
            return file.text if file else None

        return read

    def _environment(self, read: Read) -> tuple[str | None, Toolchain]:
        """With the local sandbox, nothing is installed on the user's machine unasked."""
        if not self.ecosystem or self.source.config.sandbox != "docker":
            return self.image, Toolchain(self.setup)
        tools = toolchain(self.ecosystem, read)
        if self.setup is not None:
            tools = Toolchain(self.setup, [] if self.image else tools.tools)
        return self.image or self.ecosystem.image, tools

    def _task(self, proposal: Proposal, tree: Tree) -> Task:
        workspace = posixpath.relpath(f"/{self.folder}", f"/{self.source.folder}")
        entry = TaskEntry.model_validate({**proposal.entry, "workspace": workspace})
        source = replace(self.source, document=None)
        task = InlineTask(entry, source, 0, self.hidden).build(tree)
        if proposal.dockerfile:
            context = Bundle.of({**proposal.manifests, DOCKERFILE: proposal.dockerfile})
            task = replace(task, environment=replace(task.environment, image=None, context=context))
        return under_rules(task, source, None, asked_for=True)


def _build_fault(error: BuildError) -> str:
    """Return the end of what the failing step printed, without the builder's own lines."""
    printed = re.findall(r"^\d+\.\d+ (.*)", error.output, re.MULTILINE)
    return end_of(" ".join(" ".join(printed or [error.cause]).split()), 400)


def _settled(commit: Commit, proposal: Proposal, finding: Finding) -> Outcome:
    if finding.status == "valid":
        return Outcome(commit, kept=proposal)
    known = (ours for start, ours in _DROPPED.items() if finding.reason.startswith(start))
    return Outcome(commit, dropped=next(known, finding.reason) + last_error(finding.output))
