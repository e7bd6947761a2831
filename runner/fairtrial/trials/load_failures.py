"""Finds the parts of a set-up that did not reach the agent, beyond what its CLI says."""

import posixpath
from collections.abc import Collection, Iterable, Iterator, Sequence

from fairtrial.agents.base import Pointer
from fairtrial.agents.installed import Installed
from fairtrial.config.hidden import ancestors
from fairtrial.records.parts import LoadFailure
from fairtrial.records.trace import Trace
from fairtrial.sandbox.base import Box, Command
from fairtrial.trials.networks import host_of

MOST_PARTS = 200
LOOKING_SECONDS = 60
# Takes pairs of a question and a word, and prints 1 for each word that passes and else 0.
_LOOK = """\
while [ $# -gt 0 ]; do
  case $1:$2 in
    file:*) [ -f "$2" ] ;;
    program:*/*) [ -f "$2" ] && [ -x "$2" ] ;;
    *) command -v "$2" >/dev/null ;;
  esac && printf 1 || printf 0
  shift 2
done"""
_WHY = {"program": "{} is missing or not executable.", "file": "{} is missing."}


def first_of_each(failures: Iterable[LoadFailure]) -> list[LoadFailure]:
    """Return the first failure of each part."""
    first: dict[str, LoadFailure] = {}
    for failure in failures:
        first.setdefault(failure.key, failure)
    return list(first.values())


def named_as_in_plan(
    failures: Iterable[LoadFailure], folder: str | None, under_test: Collection[str]
) -> list[LoadFailure]:
    """Name each settings file by its path in the repository, and not in the workspace `folder`."""
    named = []
    for failure in failures:
        tops = ancestors(folder) if folder and failure.kind == "settings" else []
        paths = (posixpath.join(top, failure.name) for top in reversed(tops))
        name = next((path for path in paths if path in under_test), failure.name)
        named.append(failure.model_copy(update={"name": name}))
    return named


def not_loaded(
    trace: Trace, installed: Sequence[Installed], pointers: Sequence[Pointer]
) -> Iterator[LoadFailure]:
    """Yield what is unreadable, and what is missing from the CLI's own lists."""
    skills, plugins = trace.skills_loaded, trace.plugins_loaded
    for each in installed:
        if each.problem:
            yield LoadFailure(kind="skill", name=each.name, detail=each.problem)
        elif each.listed and skills is not None and each.name not in skills:
            detail = "It is installed, but not among the skills that were loaded."
            yield LoadFailure(kind="skill", name=each.name, detail=detail)
    for pointer in pointers:
        if pointer.problem:
            yield LoadFailure(kind=pointer.kind, name=pointer.name, detail=pointer.problem)
        elif pointer.kind == "plugin" and plugins is not None and pointer.name not in plugins:
            detail = "It is enabled, but could not be installed from its marketplace."
            yield LoadFailure(kind="plugin", name=pointer.name, detail=detail)


def blocked(pointers: Sequence[Pointer], reachable: Sequence[str]) -> Iterator[LoadFailure]:
    """Yield the MCP servers that `network: model-only` keeps out of reach."""
    for pointer in pointers:
        host = host_of(pointer.url or "")
        # A name with no dot may be a service of the task's own.
        if "." in host and not host.startswith("127.") and host not in reachable:
            detail = f"`network: model-only` blocks its host, {host}."
            yield LoadFailure(kind="mcp", name=pointer.name, detail=detail)


def cannot_start(box: Box, pointers: Sequence[Pointer], like: Command) -> Iterator[LoadFailure]:
    """Yield the parts whose program or script the box lacks. `like` gives the user and the PATH."""
    questions = []
    for pointer in pointers[:MOST_PARTS]:
        if pointer.program:
            questions.append((pointer, "program", pointer.program))
        questions += [(pointer, "file", path) for path in pointer.required]
    if not questions:
        return
    answers = bytearray()
    argv = ["sh", "-c", _LOOK, "sh", *(word for _, *pair in questions for word in pair)]
    box.run(
        Command(
            argv,
            LOOKING_SECONDS,
            env=like.env,
            user=like.user,
            stdout=answers.extend,
            leave_running=like.leave_running,
        )
    )
    for (pointer, question, word), answer in zip(questions, answers, strict=False):
        if answer == ord("0"):
            yield LoadFailure(
                kind=pointer.kind, name=pointer.name, detail=_WHY[question].format(word)
            )
