"""What the readers of all CLIs share: totals, caps, and deciding whose failure it was."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import ClassVar

from fairtrial.agents.base import Ending, Settings
from fairtrial.agents.events import EventStream, Fields
from fairtrial.agents.models import is_alias, same_model
from fairtrial.agents.provider_errors import context_is_full, excerpt
from fairtrial.agents.transcript import ANSWER, NAME, Transcript, shortened
from fairtrial.agents.waiting import Waiting
from fairtrial.guards.text import end_of
from fairtrial.records.failure import Failure
from fairtrial.records.parts import LoadFailure, PartKind
from fairtrial.records.trace import ToolKind, Trace
from fairtrial.records.usage import Usage

MODELS = 50
LOAD_FAILURES = 200
CANNOT_EXECUTE = (126, 127)

_SHELL_BROKEN = re.compile(
    r"\W*(Error: )?(bwrap: |No suitable shell found|No bash shell found|spawn \S+ ENOENT"
    r"|(exec_command failed|Failed to create unified exec process)\b)"
)


class StreamReader(ABC):
    """A subclass turns events into the attributes below; `finish` makes the trace of them."""

    tool_kinds: ClassVar[Mapping[str, ToolKind]]
    caps_itself: ClassVar[bool] = False
    """Whether the CLI is told of `max_turns`, and stops there."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.transcript = Transcript(self.tool_kinds)
        self.trace = Trace()
        """All but its turns and total usage is the subclass's to fill in."""
        self.ended = False
        """Whether the CLI has said how the run ended."""
        self.waiting = Waiting()
        self._stream = EventStream()

    @abstractmethod
    def read(self, event: Fields) -> None: ...

    def conclude(self, ending: Ending) -> None:  # noqa: B027
        """Complete `trace` from the exit status and the collected files."""

    def feed(self, chunk: bytes) -> None:
        for event in self._stream.feed(chunk):
            self.read(event)

    def feed_errors(self, chunk: bytes) -> None:  # noqa: B027
        """Take a piece of stderr, for a CLI that says there when it waits."""

    def failed_to_load(self, kind: PartKind, name: str, detail: str) -> None:
        """Note a part that did not reach the agent. The first word on each part is kept."""
        failures = self.trace.load_failures
        failure = LoadFailure(kind=kind, name=excerpt(name, NAME), detail=excerpt(detail))
        if len(failures) < LOAD_FAILURES and all(each.key != failure.key for each in failures):
            failures.append(failure)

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
        trace.answer = shortened(trace.answer, ANSWER)
        trace.turns = self.transcript.turns
        trace.skills_used = sorted({*trace.skills_used, *self.transcript.skills_used()})
        trace.usage = Usage.total(trace.usage_by_model.values())
        trace.capped = trace.capped or (self.capped if ending.stopped else None)
        trace.model = trace.model or self._answered_by()
        if trace.turns and trace.failure and context_is_full(trace.failure):
            trace.failure = None  # Like a timeout, it is the agent's doing: what it left is graded.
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
            yield Failure.of("tools", f"Tools could not run: {excerpt(shells[0].output)}")
        answered = trace.model
        if asked and answered and not (same_model(asked, answered) or is_alias(asked, answered)):
            yield Failure.of("wrong-model", f"{answered} answered in place of {asked}.")
