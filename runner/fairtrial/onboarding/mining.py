"""Turns a commit into a task, and keeps those whose tests fail before it and pass after it."""

import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, as_completed
from dataclasses import dataclass, replace
from typing import Any

from fairtrial.config.hidden import Hidden
from fairtrial.config.inline import InlineTask
from fairtrial.config.schema import TaskEntry
from fairtrial.config.source import Source
from fairtrial.config.suite import Task
from fairtrial.config.tasks import under_rules
from fairtrial.engine.validity import Finding
from fairtrial.engine.workbench import Workbench
from fairtrial.errors import ConfigError
from fairtrial.files import Bundle, File, Files
from fairtrial.guards.text import one_line
from fairtrial.onboarding.commits import Commit, prompt_warnings
from fairtrial.onboarding.ecosystems import Ecosystem
from fairtrial.repo.trees import Tree, join

DOCKERFILE = "Dockerfile"
_COPY_SOLUTION = 'cp -R "$FAIRTRIAL_SOLUTION/." .'
_FAILURE = re.compile(r"Error\b|error:|ERROR|FAIL|not found")
_DROPPED = {
    "the solution fails": "its tests fail after the change",
    "doing nothing passes": "its tests pass before the change",
}


@dataclass(frozen=True)
class Proposal:
    entry: dict[str, Any]
    """The keys of its task.yml, but for those that hold paths."""
    tests: Files
    solution: Files
    warnings: list[str]
    dockerfile: File | None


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

    def outcomes(
        self, commits: Iterable[Commit], bench: Workbench, repeats: int, wanted: int
    ) -> Iterator[Outcome]:
        """Tries no more at once than could still be needed."""
        waiting: dict[Future[Finding], tuple[Commit, Proposal]] = {}
        for commit in commits:
            while waiting and len(waiting) >= min(bench.jobs, wanted):
                first = next(as_completed(waiting))
                outcome = _settled(*waiting.pop(first), first.result())
                wanted -= bool(outcome.kept)
                yield outcome
            if not wanted:
                return
            if reason := commit.unfit():
                yield Outcome(commit, dropped=reason)
                continue
            try:
                proposal = self._proposal(commit)
                task = self._task(proposal)
            except ConfigError as error:
                yield Outcome(commit, dropped=error.cause.rstrip("."))
                continue
            waiting[bench.examine(task, repeats, hasty=True)] = commit, proposal
        yield from (_settled(*waiting[each], each.result()) for each in as_completed(waiting))

    def _proposal(self, commit: Commit) -> Proposal:
        tree = Tree(self.source.tree.root, self.source.tree.git)
        before, after = tree.at(commit.parent or ""), tree.at(commit.id)
        tests, solution = self._files(after, commit.tests), self._files(after, commit.source)
        old = self._files(before, commit.source)
        if not tests:
            raise ConfigError("it only removes tests")
        steps = [_COPY_SOLUTION] if solution else []
        if removed := [path for path in old if path not in solution]:
            steps.append(f"rm -f -- {shlex.join(removed)}")
        environment, dockerfile = self._environment(before)
        entry = {
            "name": commit.name,
            "prompt": commit.prompt,
            "ref": commit.parent,
            **environment,
            "check": self._check(list(tests)),
            "solution": " && ".join(steps),
        }
        warnings = list(prompt_warnings(commit.message, old, solution, tests))
        given = {key: value for key, value in entry.items() if value}
        return Proposal(given, tests, solution, warnings, dockerfile)

    def _files(self, tree: Tree, paths: Iterable[str]) -> Files:
        found = {path: tree.read(join(self.folder, path)) for path in paths}
        return {path: file for path, file in found.items() if file}

    def _environment(self, tree: Tree) -> tuple[dict[str, str | None], File | None]:
        """With the local sandbox, nothing is installed on the user's machine unasked."""

        def read(name: str) -> str | None:
            file = tree.read(join(self.folder, name))
            return file.text if file else None

        usual = self.ecosystem if self.source.config.sandbox == "docker" else None
        setup = usual.setup(read) if usual and self.setup is None else self.setup
        image = self.image or (usual.image if usual else None)
        if usual and usual.shared_setup and self.setup is None:
            return {"setup": setup}, File(
                f"FROM {image}\nRUN {usual.shared_setup(read)}\n".encode()
            )
        return {"image": image, "setup": setup}, None

    def _check(self, tests: list[str]) -> str:
        if self.command:
            return self.command.replace("{tests}", shlex.join(tests))
        assert self.ecosystem
        return self.ecosystem.command(tests)

    def _task(self, proposal: Proposal) -> Task:
        workspace = posixpath.relpath(f"/{self.folder}", f"/{self.source.folder}")
        entry = TaskEntry.model_validate({**proposal.entry, "workspace": workspace})
        source = replace(self.source, document=None)
        task = InlineTask(entry, source, 0, self.hidden).build(
            Tree(source.tree.root, source.tree.git)
        )
        [step] = task.steps
        assert step.check and step.solution
        step = replace(
            step,
            check=replace(step.check, files=Bundle.of(proposal.tests)),
            solution=replace(step.solution, files=Bundle.of(proposal.solution)),
        )
        if proposal.dockerfile:
            context = Bundle.of({DOCKERFILE: proposal.dockerfile})
            task = replace(task, environment=replace(task.environment, image=None, context=context))
        return under_rules(replace(task, steps=(step,)), source, None, asked_for=True)


def _settled(commit: Commit, proposal: Proposal, finding: Finding) -> Outcome:
    if finding.status == "valid":
        return Outcome(commit, kept=proposal)
    if finding.status == "flaky":
        return Outcome(commit, dropped=f"its tests are flaky: {finding.reason}")
    known = (ours for start, ours in _DROPPED.items() if finding.reason.startswith(start))
    lines = finding.output.strip().splitlines()
    telling = [line for line in lines if _FAILURE.search(line)] or lines
    ending = one_line("".join(telling[-1:]), 200)
    return Outcome(commit, dropped=next(known, finding.reason) + (ending and f": {ending}"))
