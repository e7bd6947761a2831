"""What the readers of all CLIs share: totals, caps, and deciding whose failure it was."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import ClassVar

from fairtrial.agents.base import Ending, Settings
from fairtrial.agents.events import EventStream, Fields
from fairtrial.agents.models import same_model
from fairtrial.agents.transcript import ANSWER, NAME, Transcript
from fairtrial.guards.text import both_ends, end_of, one_line
from fairtrial.records.failure import Cause, Failure
from fairtrial.records.trace import ToolKind, Trace
from fairtrial.records.usage import Usage

MODELS = 50
CANNOT_EXECUTE = (126, 127)

_SHELL_BROKEN = re.compile(
    r"\W*(Error: )?(bwrap: |No suitable shell found|No bash shell found|spawn \S+ ENOENT"
    r"|(exec_command failed|Failed to create unified exec process)\b)"
)
_QUOTA = re.compile(
    r"usage.limit|hit your .{0,20}limit|insufficient.(quota|credits|balance)|credit balance"
    r"|exceeded your current quota|quota exceeded\. check|daily quota|exhausted your"
    r"|spend(ing)? cap|out of (extra usage|usage credits)|key limit exceeded",
    re.IGNORECASE,
)
# Google words a limit per minute as it does one per day, and adds when to come back.
_BRIEF = re.compile(
    r"not your usage limit|PerMinute|(retry|reset) (in|after) (\d{1,2}(\.\d+)?s|[\d.]+ms)",
    re.IGNORECASE,
)
_LASTING = re.compile(r"PerDay|daily quota|limit: 0\b", re.IGNORECASE)
_CONTEXT_FULL = re.compile(
    r"prompt is too long|context.length.exceeded|maximum context length"
    r"|(room in|exceeds) the (model.s )?context window|input token count.{0,20} exceeds",
    re.IGNORECASE,
)
_BY_STATUS: dict[int, Cause] = {
    401: "credential",
    402: "quota",
    403: "credential",
    429: "throttling",
}
_BY_WORDS: dict[Cause, str] = {
    "credential": r"api.key.(not valid|invalid|expired)|(invalid|incorrect) api.key"
    r"|invalid authentication|unauthori[sz]ed|log (out and sign )?in again",
    "unknown-model": r"model.{0,120}(not.found|does not exist|not supported|not a valid)"
    r"|not_found_error|not a valid model|not have access to model",
    "throttling": r"rate.limit|too many requests|resource.{0,10}exhausted",
}


def provider_failure(status: int | None, message: str) -> Failure:
    """Classify an error that the CLI itself reported. Never give it the agent's own words."""
    cause = _cause(status or 0, one_line(message[:4000], 4000)) or "provider"
    return Failure.of(cause, one_line(message[:4000], 500) or f"The provider answered {status}.")


def _cause(status: int, message: str) -> Cause | None:
    if status >= 500:
        return None
    if _QUOTA.search(message):
        return "throttling" if _BRIEF.search(message) and not _LASTING.search(message) else "quota"
    worded = [cause for cause, words in _BY_WORDS.items() if re.search(words, message, re.I)]
    if status == 403 and "unknown-model" in worded:
        return "unknown-model"  # The key is good for its other models.
    return _BY_STATUS.get(status) or next(iter(worded), None)


class StreamReader(ABC):
    """A subclass turns events into the attributes below; `finish` makes the trace of them."""

    tool_kinds: ClassVar[Mapping[str, ToolKind]]
    caps_itself: ClassVar[bool] = False
    """Whether the CLI is told of `max_turns`, and stops there."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.transcript = Transcript(self.tool_kinds)
        self.trace = Trace()
        """All but its turns, used skills and total usage is the subclass's to fill in."""
        self.ended = False
        """Whether the CLI has said how the run ended."""
        self._stream = EventStream()

    @abstractmethod
    def read(self, event: Fields) -> None: ...

    def conclude(self, ending: Ending) -> None:  # noqa: B027
        """Complete `trace` from the exit status and the collected files."""

    def feed(self, chunk: bytes) -> None:
        for event in self._stream.feed(chunk):
            self.read(event)

    @property
    def fatal(self) -> Failure | None:
        failure = self.trace.failure
        return failure if failure and failure.fatal else None

    @property
    def capped(self) -> str | None:
        most = None if self.caps_itself else self.settings.max_turns
        return "turns" if most and not self.ended and len(self.transcript.turns) > most else None

    @property
    def tokens(self) -> int:
        return sum(usage.tokens or 0 for usage in list(self.trace.usage_by_model.values()))

    def finish(self, ending: Ending) -> Trace:
        for event in self._stream.close():
            self.read(event)
        self.conclude(ending)
        trace = self.trace
        trace.answer = both_ends(trace.answer, ANSWER)
        trace.turns = self.transcript.turns
        trace.skills_used = self.transcript.skills_used()
        trace.usage = Usage.total(trace.usage_by_model.values())
        trace.capped = trace.capped or (self.capped if ending.stopped else None)
        trace.model = trace.model or self._answered_by()
        if _filled_its_context(trace):
            trace.failure = None
        trace.failure = trace.failure or next(self._other_failures(ending), None)
        return trace

    def add_usage(self, model: str, usage: Usage) -> None:
        totals = self.trace.usage_by_model
        model = model[:NAME] if model[:NAME] in totals or len(totals) < MODELS else ""
        if usage.tokens:
            totals[model] = Usage.total([totals.get(model, Usage()), usage])

    def _answered_by(self) -> str | None:
        """The model of most turns. Sub-agents and small helpers may use others."""
        asked, usage = self.settings.model, self.trace.usage_by_model
        billed = sorted(filter(None, usage), key=lambda model: -(usage[model].tokens or 0))
        if asked and billed and not any(same_model(asked, model) for model in billed):
            return billed[0]
        turns = Counter(turn.model for turn in self.trace.turns if turn.model and not turn.subagent)
        fitting = (model for model in billed if not asked or same_model(asked, model))
        return turns.most_common(1)[0][0] if turns else next(fitting, None)

    def _other_failures(self, ending: Ending) -> Iterator[Failure]:
        trace, asked = self.trace, self.settings.model
        if not self.ended and not ending.stopped:
            unable = ending.status in CANNOT_EXECUTE and not trace.turns
            said = end_of(ending.stderr, 400)
            detail = f"{self.settings.agent} exited with {ending.status} and no result. {said}"
            yield Failure.of("tools" if unable else "crash", detail.strip())
        shells = [call for call in trace.calls if call.kind == "shell"]
        if shells and all(call.failed and _SHELL_BROKEN.match(call.output) for call in shells):
            yield Failure.of("tools", f"Tools could not run: {one_line(shells[0].output)}")
        if asked and trace.model and not same_model(asked, trace.model):
            yield Failure.of("wrong-model", f"{trace.model} answered in place of {asked}.")


def _filled_its_context(trace: Trace) -> bool:
    """Like a timeout, that is the agent's own doing: what it left is graded."""
    failure = trace.failure
    refused = failure.detail if failure and failure.cause == "provider" else ""
    return bool(trace.turns and _CONTEXT_FULL.search(refused))
