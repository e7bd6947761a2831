"""The four ways to prompt an agent, and a variant's caps on them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from fairtrial.config.suite import Step, Variant
from fairtrial.records.failure import Failure
from fairtrial.records.trace import Trace
from fairtrial.records.usage import Usage
from fairtrial.trials.invocation import Outcome
from fairtrial.trials.load_failures import first_of_each

Invoke = Callable[[str, float, int | None], Outcome]
"""Takes the prompt, the seconds and the tokens that are left."""


class Meter(Protocol):
    """Counts a trial's spending while the trial is still under way."""

    def add(self, trace: Trace) -> None:
        """Count one run of the agent that has just ended."""

    def spent_budget(self) -> str | None:
        """Return a sentence if the money is gone, so that a loop must not go on."""


@dataclass
class Work:
    """Every run of the agent in one trial, over all iterations and steps."""

    outcomes: list[Outcome] = field(default_factory=list)
    answer: str = ""
    capped: str | None = None
    failure: Failure | None = None
    flags: list[str] = field(default_factory=list)
    meter: Meter | None = None
    unredacted_answer: str = field(default="", repr=False)

    @property
    def seconds(self) -> float:
        return sum(outcome.seconds for outcome in self.outcomes)

    @property
    def timed_out(self) -> bool:
        return any(outcome.timed_out for outcome in self.outcomes)

    @property
    def ran_to_its_end(self) -> bool:
        return bool(self.outcomes) and not any(outcome.stopped for outcome in self.outcomes)

    @property
    def usage(self) -> Usage:
        return Usage.total(outcome.trace.usage for outcome in self.outcomes)

    @property
    def trace(self) -> Trace:
        return self._joined([outcome.trace for outcome in self.outcomes], self.answer)

    @property
    def unredacted(self) -> Trace:
        """The trace to grade. Never write or show it."""
        traces = [outcome.unredacted or outcome.trace for outcome in self.outcomes]
        return self._joined(traces, self.unredacted_answer or self.answer)

    def _joined(self, traces: Sequence[Trace], answer: str) -> Trace:
        models = {model for trace in traces for model in trace.usage_by_model}
        return Trace(
            turns=[turn for trace in traces for turn in trace.turns],
            answer=answer,
            usage=self.usage,
            usage_by_model={
                model: Usage.total(trace.usage_by_model.get(model, Usage()) for trace in traces)
                for model in sorted(models)
            },
            model=next((trace.model for trace in reversed(traces) if trace.model), None),
            skills_loaded=traces[0].skills_loaded if traces else None,
            reports_skills=any(trace.reports_skills for trace in traces),
            skills_used=sorted({skill for trace in traces for skill in trace.skills_used}),
            artifacts=sorted({path for trace in traces for path in trace.artifacts}),
            capped=self.capped,
            failure=self.failure,
            load_failures=first_of_each(each for trace in traces for each in trace.load_failures),
        )


def iterations_of(variant: Variant) -> int:
    return variant.iterations if variant.strategy.endswith("loop") else 1


def work_on(step: Step, variant: Variant, invoke: Invoke, work: Work) -> None:
    """Run the variant's strategy on one step, adding to `work`."""
    answers: list[str] = []
    for number in range(1, iterations_of(variant) + 1):
        seconds, tokens = step.seconds, None
        if variant.max_seconds is not None:
            seconds = min(seconds, variant.max_seconds - work.seconds)
        if variant.max_tokens is not None:
            tokens = variant.max_tokens - (work.usage.tokens or 0)
        if seconds <= 0 or (tokens is not None and tokens <= 0):
            work.capped = "time" if seconds <= 0 else "tokens"
            return
        if answers and work.meter and (spent := work.meter.spent_budget()):
            detail = f"{spent} The loop was stopped before iteration {number}."
            work.failure = Failure.of("budget", detail)
            return
        outcome = invoke(_prompt(step.prompt, variant, answers), seconds, tokens)
        work.outcomes.append(outcome)
        if work.meter:
            work.meter.add(outcome.trace)
        failure = outcome.trace.failure
        by_time = outcome.timed_out and seconds < step.seconds
        work.capped = "time" if by_time else outcome.trace.capped or work.capped
        cut_short = outcome.timed_out or outcome.trace.capped
        crashed = failure.cause == "crash" if failure else outcome.status and not cut_short
        if crashed and answers:
            work.flags.append(f"Iteration {number} crashed; the answer before it was kept.")
            return
        work.answer = outcome.trace.answer or work.answer
        answer = (outcome.unredacted or outcome.trace).answer
        work.unredacted_answer = answer or work.unredacted_answer
        work.failure = failure
        if failure or crashed or cut_short:
            return
        answers.append(answer)


def _prompt(task: str, variant: Variant, answers: Sequence[str]) -> str:
    if variant.strategy == "plain":
        return task
    if variant.strategy == "loop":
        if not answers:
            return task
        return (
            f"{task}\n\n## Your previous answer\n\n{answers[-1]}\n\n"
            "The workspace is as you left it. Improve on that answer, and give the new one in full."
        )
    parts = [f"## Method\n\nWork by this method.\n\n{variant.method}", f"## Task\n\n{task}"]
    if variant.strategy == "methodology-loop":
        parts += [f"## Answer of iteration {n}\n\n{text}" for n, text in enumerate(answers, 1)]
        parts.append(f"This is iteration {len(answers) + 1} of {variant.iterations}.")
    return "\n\n".join(parts)
