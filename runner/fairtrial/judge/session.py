"""One trial before the judge: the repeats, each with its retries."""

import json
import time
from itertools import count
from pathlib import Path

from fairtrial.guards.redaction import SECRETS
from fairtrial.judge.backends import Backend, Response, RunInSandbox
from fairtrial.judge.prompt import Prompt
from fairtrial.judge.replies import Marks, Unreadable, parse
from fairtrial.records.failure import Failure
from fairtrial.records.folder import write_atomically
from fairtrial.records.trace import Trace

TRIES = 3
FIRST_WAIT = 2
LONGEST_WAIT = 60


class JudgeSession:
    """Asks the judge about one trial, and keeps what it said."""

    def __init__(self, backend: Backend, room: RunInSandbox, prompt: Prompt, folder: Path) -> None:
        self._backend = backend
        self._run_in_sandbox = room
        self._prompt = prompt
        # Each judgement has a folder of its own, so that rejudging overwrites nothing.
        self._folder = next(path for n in count(1) if not (path := folder / str(n)).exists())
        self.marks: list[Marks] = []
        self.traces: list[Trace] = []
        self.failure: Failure | None = None
        self.problem = ""
        """What was wrong with the last unreadable reply."""

    def run(self, repeats: int) -> None:
        """Ask for each repeat, until a failure that the next would meet as well."""
        write_atomically(self._folder / "prompt.md", self._prompt.render())
        for repeat in range(1, repeats + 1):
            self._ask_until_readable(repeat)
            if self.failure and self.failure.cause != "crash":
                return

    def _ask_until_readable(self, repeat: int) -> None:
        problem = ""
        for attempt in range(1, TRIES + 1):
            dimensions = self._prompt.rubric.dimensions
            response = self._backend.ask(
                self._prompt.render(problem), dimensions, self._run_in_sandbox
            )
            reply = self._keep(response.trace, f"reply-{repeat}-{attempt}.txt")
            self.failure = response.trace.failure
            if self.failure:
                if response.final or not self.failure.retryable or attempt == TRIES:
                    return
                time.sleep(_wait(response, attempt))
                continue
            try:
                marks = parse(reply, dimensions, self._prompt.evidence.text)
                self.marks.append(self._prompt.accept(marks))
                return
            except Unreadable as error:
                problem = self.problem = str(error)

    def _keep(self, trace: Trace, name: str) -> str:
        """Count what the call cost, and save and return its reply."""
        self.traces.append(trace)
        bound = trace.structured is not None
        reply = json.dumps(trace.structured, ensure_ascii=False) if bound else trace.answer
        failure = f"\n[{trace.failure.cause}] {trace.failure.detail}\n" if trace.failure else ""
        write_atomically(self._folder / name, SECRETS.text(reply + failure))
        return SECRETS.text(reply)


def _wait(response: Response, attempt: int) -> float:
    asked = response.retry_after
    return min(FIRST_WAIT * attempt if asked is None else asked, LONGEST_WAIT)
