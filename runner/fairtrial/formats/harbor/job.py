"""A trial folder of a Harbor job. A NASDE job is one too, with assessments added."""

from pathlib import Path
from typing import Any

from pydantic import Field

from fairtrial.formats.harbor.errors import TIMEOUT, HarborException
from fairtrial.formats.imported import Imported
from fairtrial.formats.nasde.results import add_to_job_trial
from fairtrial.formats.reading import Amount, Count, Moment, Reward, is_plain_file, read_result
from fairtrial.guards.paths import inside
from fairtrial.records import folder as names
from fairtrial.records.base import Record
from fairtrial.records.failure import Failure
from fairtrial.records.folder import read_text
from fairtrial.records.trial import Trial, deciding_reward
from fairtrial.records.usage import Usage, known_sum


class Span(Record):
    started_at: Moment = None
    finished_at: Moment = None

    @property
    def seconds(self) -> float | None:
        start, end = self.started_at, self.finished_at
        if start is None or end is None or end < start:
            return None
        return (end - start).total_seconds()


class AgentResult(Record):
    n_input_tokens: Count | None = None
    n_cache_tokens: Count | None = None
    n_output_tokens: Count | None = None
    cost_usd: Amount | None = None


class VerifierResult(Record):
    rewards: dict[str, Reward] | None = None


class Phase(Record):
    """What a whole trial and each of its steps record alike."""

    step_name: str = ""
    agent_result: AgentResult | None = None
    verifier_result: VerifierResult | None = None
    exception_info: HarborException | None = None
    agent_execution: Span | None = None


class ModelInfo(Record):
    name: str | None = None
    provider: str | None = None


class AgentInfo(Record):
    name: str = "unknown"
    version: str | None = None
    model_info: ModelInfo | None = None


class AgentConfig(Record):
    name: str | None = None
    model_name: str | None = None
    options: dict[str, Any] | None = Field(default=None, alias="kwargs")


class Config(Record):
    agent: AgentConfig = Field(default_factory=AgentConfig)


class Result(Phase, Span):
    task_name: str
    trial_name: str
    config: Config | None = None
    agent_info: AgentInfo | None = None
    step_results: list[Phase] | None = None
    reward_valid: bool = True


def holds_trial(folder: Path) -> bool:
    """Tell whether a folder is one trial's, and not the whole job's.

    A job's own result.json may list its trials. A killed trial has only its config.json.
    """
    text = read_text(folder / names.RESULT) or read_text(folder / names.CONFIG)
    return '"trial_name"' in text and '"n_total_trials"' not in text


def read(folder: Path, problems: list[str]) -> Imported:
    """Read a trial's folder, with its steps and any assessments by NASDE."""
    result = read_result(Result, folder / names.RESULT)
    config = result.config or Config()
    if result.config is None and is_plain_file(folder / names.CONFIG):
        config = read_result(Config, folder / names.CONFIG)
    imported = Imported(
        _trial(result, config.agent), folder.parent.name, identity=result.trial_name
    )
    reported = []
    for number, step in enumerate(result.step_results or [], 1):
        if place := inside(folder, f"steps/{step.step_name}"):
            _take_files(imported, place, f"{names.ITERATIONS}/{number}/")
            reported.append(_usage(step.agent_result, imported))
    if reported:
        _join_steps(imported, len(reported))
    _take_files(imported, folder)
    if result.agent_result or not reported:
        reported = [_usage(result.agent_result, imported)]
    imported.trial.usage = Usage.total(reported)
    add_to_job_trial(imported, folder, problems)
    return imported


def _trial(result: Result, agent: AgentConfig) -> Trial:
    info = result.agent_info or AgentInfo()
    model = info.model_info or ModelInfo()
    phases = [result, *(result.step_results or [])]
    exceptions = [phase.exception_info for phase in phases if phase.exception_info]
    rewards = (result.verifier_result or VerifierResult()).rewards or {}
    counts = bool(rewards) and result.reward_valid
    error = None
    for exception in exceptions:
        if error := exception.failure(counts):
            break
    if not error and not rewards and not result.finished_at:
        error = Failure.of("crash", "The trial never finished.", "Resume the job in Harbor.")
    spans = [phase.agent_execution.seconds for phase in phases if phase.agent_execution]
    effort = (agent.options or {}).get("reasoning_effort")
    return Trial(
        task=result.task_name,
        variant=agent.name or info.name,
        status="error" if error else "scored",
        reward=deciding_reward(rewards) if rewards and not error else None,
        rewards={} if error else rewards,
        error=error,
        timed_out=any(each.exception_type == TIMEOUT for each in exceptions),
        agent=info.name,
        agent_version=info.version,
        provider=model.provider,
        model=model.name or agent.model_name,
        effort=str(effort) if effort else None,
        started=result.started_at,
        seconds=known_sum(spans),
        total_seconds=result.seconds,
        imported_from="harbor",
    )


def _take_files(imported: Imported, folder: Path, under: str = "") -> None:
    """Keep the files of a trial, or of the step whose own files go `under` a prefix."""
    if under:
        imported.trace = None
    imported.take_trajectory(folder / "agent", under)
    imported.take(names.CHECK, folder / "verifier/test-stdout.txt")
    imported.take_folder(names.ARTIFACTS, folder / "artifacts")
    imported.files.pop(f"{names.ARTIFACTS}/manifest.json", None)


def _join_steps(imported: Imported, steps: int) -> None:
    """Give the trial the prompts of all its steps, and the answer of the last."""

    def texts(name: str) -> list[str]:
        paths = (f"{names.ITERATIONS}/{number}/{name}" for number in range(1, steps + 1))
        return [str(imported.files[path]) for path in paths if path in imported.files]

    imported.files[names.PROMPT] = "\n\n".join(texts(names.PROMPT))
    answers = texts(names.ANSWER)
    imported.files[names.ANSWER] = answers[-1] if answers else ""


def _usage(reported: AgentResult | None, imported: Imported) -> Usage:
    """Convert Harbor's token counts.

    Its input includes the cache. Only the trajectory says how much of that was written.
    """
    traced = imported.trace.usage if imported.trace else Usage()
    if reported is None or reported == AgentResult():
        return traced.model_copy()
    uncached, cached = reported.n_input_tokens, reported.n_cache_tokens
    if uncached:
        uncached = max(0, uncached - (cached or 0) - (traced.cache_write or 0))
    return Usage(
        input=uncached,
        cache_read=cached,
        cache_write=traced.cache_write,
        output=reported.n_output_tokens,
        reasoning=traced.reasoning,
        cost_usd=reported.cost_usd,
    )
