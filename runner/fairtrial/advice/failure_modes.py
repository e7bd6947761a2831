"""Ways of working that often go with a poor result, as a trace shows them.

They are heuristics. `gave-up` reads only English, and the two about tests know only the usual test
commands.
"""

import json
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from fairtrial.records.trace import ToolCall, Trace

EDITS_IN_A_LOOP = 4
SAME_CALLS = 3
FAILED_CALLS = 3


@dataclass(frozen=True)
class Mode:
    category: str
    finding: str
    wanted: str
    """The opposite behaviour, which names the eval candidate."""
    fix: str


MODES: Mapping[str, Mode] = {
    "timed-out": Mode(
        "efficiency",
        "The agent ran out of time",
        "finishes in time",
        "Look at the end of the trace for a command that hangs or a loop. If there is none, raise "
        "the task's `timeout`.",
    ),
    "gave-up": Mode(
        "correctness",
        "The agent gave up without changing anything",
        "attempts the task",
        "Read its answer for what stopped it, and put that fact or permission in the instructions.",
    ),
    "skipped-tests": Mode(
        "verification",
        "The agent changed code and ran no tests afterwards",
        "runs the tests before finishing",
        "Name the test command in the instructions, and ask for it to be run after the last edit.",
    ),
    "left-tests-failing": Mode(
        "verification",
        "The agent finished although its last test run had failed",
        "finishes with passing tests",
        "Say in the instructions that the work is done only when the tests pass.",
    ),
    "edit-loop": Mode(
        "efficiency",
        "The agent kept editing one file between failures",
        "does not edit in a loop",
        "Ask it to find the cause of a failure before it edits again.",
    ),
    "repeated-calls": Mode(
        "tool_use",
        "The agent repeated a call with nothing changed in between",
        "does not repeat calls",
        "Put what it kept looking for in the instructions, or make the tool's output clearer.",
    ),
    "failing-calls": Mode(
        "tool_use",
        "Most of the agent's tool calls failed",
        "makes calls that work",
        "Check that the commands and paths in the instructions exist in the task's image.",
    ),
}

_CODE = re.compile(
    r"\.(py|[cm]?[jt]sx?|go|rs|java|kt|scala|rb|php|cs|fs|swift|c|cc|cpp|h|hpp|exs?|dart|lua|sh)$"
)
_STEP = re.compile(r"&&|\|\||[;|\n]|\s-l?c\s")
_ONLY_LOOKS = re.compile(
    r"[\s'\"(]*(cat|ls|grep|rg|find|head|tail|sed|echo|printf|which|git|cd|mkdir|touch|rm|cp|mv"
    r"|chmod|wc|(uv\s+)?pip3?)\b"
)
_TESTS = re.compile(
    r"\b(pytest|unittest|doctest|tox|nox|jest|vitest|mocha|rspec|phpunit|ctest|bats|nextest)\b"
    r"|\b(npm|pnpm|yarn|bun|deno|node|go|cargo|dotnet|mvnw?|gradlew?|make|just|mix|swift|rake|bazel"
    r"|sbt|composer|flutter|dart|rails|manage\.py)\b.{0,200}\b(tests?|check|verify)\b"
    r"|(\b|_)(tests?|check)(_\w{1,80})?\.(sh|py|js)\b"
)
_SURRENDER = re.compile(
    r"\bI(?: (?:can ?not|can['’]t|could not|couldn['’]t|give up)"
    r"|(?: am|['’]m| was) (?:unable|not able))\b|\bgiving up\b|\bunable to (?:complete|proceed)\b",
    re.IGNORECASE,
)


def failure_modes(trace: Trace, timed_out: bool, changed: list[str]) -> list[str]:
    """Names from MODES. An agent that reports no calls is never blamed for those it left out."""
    calls = trace.calls
    tests = [call for call in _since_last_code_edit(calls) if _runs_tests(call)]
    finished_code = not timed_out and any(map(_CODE.search, changed))
    failed = sum(call.failed for call in calls)
    found = {
        "timed-out": timed_out,
        "gave-up": not changed and bool(_SURRENDER.search(trace.answer[:500])),
        "skipped-tests": finished_code and bool(calls) and not tests,
        "left-tests-failing": finished_code and bool(tests) and tests[-1].failed,
        "edit-loop": _most_edits_after_failures(calls) >= EDITS_IN_A_LOOP,
        "repeated-calls": _most_repeats(calls) >= SAME_CALLS,
        "failing-calls": failed >= FAILED_CALLS and failed > len(calls) / 2,
    }
    return [name for name in MODES if found[name]]


def _runs_tests(call: ToolCall) -> bool:
    steps = _STEP.split(call.command or "")
    return any(_TESTS.search(step) and not _ONLY_LOOKS.match(step) for step in steps)


def _since_last_code_edit(calls: list[ToolCall]) -> list[ToolCall]:
    edits = [
        index
        for index, call in enumerate(calls)
        if call.kind == "edit" and not call.failed and any(map(_CODE.search, call.paths))
    ]
    return calls[edits[-1] :] if edits else calls


def _most_edits_after_failures(calls: list[ToolCall]) -> int:
    """Many edits to one file are ordinary. Going back to it after each failure is a loop."""
    returns: Counter[str] = Counter()
    after_failure = False
    for call in calls:
        if call.kind == "edit" and after_failure:
            returns.update(set(call.paths))
        after_failure = call.failed or (after_failure and call.kind != "edit")
    return max(returns.values(), default=0)


def _most_repeats(calls: list[ToolCall]) -> int:
    """The same call with the same result, and no edit in between."""
    seen: Counter[str] = Counter()
    most = 0
    for call in calls:
        if call.kind == "edit" and not call.failed:
            seen.clear()
            continue
        key = json.dumps([call.name, call.command or call.arguments, call.output], sort_keys=True)
        seen[key] += 1
        most = max(most, seen[key])
    return most
