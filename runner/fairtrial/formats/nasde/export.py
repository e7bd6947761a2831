"""Writes a run in the flat layout of `nasde results-export`."""

import json
from datetime import timedelta
from pathlib import Path
from statistics import fmean
from typing import Any

from fairtrial.formats.harbor.errors import TIMEOUT, HarborException
from fairtrial.formats.nasde import result_files
from fairtrial.formats.nasde.result_files import Economics, Metrics, Ours, TokenUsage
from fairtrial.formats.reading import is_plain_file
from fairtrial.records import folder as names
from fairtrial.records.folder import write_atomically, write_record
from fairtrial.records.judgement import Judgement, Spread
from fairtrial.records.run import Run
from fairtrial.records.trial import Trial, safe_name
from fairtrial.records.usage import Usage, known_sum

Json = dict[str, Any]

_COPIED = {
    **{name: name for name in (names.PATCH, names.TRAJECTORY, names.PROMPT, names.ANSWER)},
    names.CHECK: result_files.VERIFIER_OUTPUT,
}


def export_trials(run: Run, folder: Path, out: Path) -> None:
    """Write a folder in `out` for each trial of the run that is saved in `folder`."""
    for trial in run.trials:
        target = out / f"{safe_name(run.id)}__{Path(trial.dir).name}"
        economics = _economics(run, trial)
        write_record(target / result_files.METRICS, _metrics(run, trial, economics))
        for ours, theirs in _COPIED.items():
            if is_plain_file(source := folder / trial.dir / ours):
                write_atomically(target / theirs, source.read_bytes())
        if trial.reward is not None:
            write_atomically(target / result_files.REWARD, f"{trial.reward}\n")
        _write_assessments(run, trial, economics, target)


def _economics(run: Run, trial: Trial) -> Economics:
    # NASDE knows no arms, and would pool the two.
    base = "@base" if run.kind == "comparison" and trial.arm == "base" else ""
    return Economics(
        task_name=trial.task,
        trial_name=Path(trial.dir).name,
        agent_name=trial.variant + base,
        model_name=trial.model or "",
        reasoning_effort=trial.effort or "",
        token_usage=_tokens(trial.usage),
        cost_usd=trial.usage.cost_usd,
        pricing_as_of=trial.usage.priced_as_of,
    )


def _tokens(usage: Usage) -> TokenUsage | None:
    if usage.tokens is None:
        return None
    completion = usage.output
    if completion:
        completion -= usage.reasoning or 0
    return TokenUsage(
        input_tokens=known_sum([usage.input, usage.cache_read, usage.cache_write]),
        output_tokens=usage.output,
        completion_tokens=completion,
        reasoning_tokens=usage.reasoning or 0,
        cached_tokens=usage.cache_read or 0,
        cache_write_tokens=usage.cache_write or 0,
        total_tokens=usage.tokens,
    )


def _metrics(run: Run, trial: Trial, economics: Economics) -> Metrics:
    scores = trial.judgement.scores if trial.judgement else []
    seconds, exception = _seconds(trial), None
    if trial.error:
        exception = HarborException(
            exception_type=trial.error.cause, exception_message=trial.error.detail
        )
    elif trial.timed_out:
        exception = HarborException(exception_type=TIMEOUT)
    finished = None
    if trial.started:
        finished = trial.started + timedelta(seconds=seconds or 0)
    return Metrics(
        **dict(economics),
        source=run.suite,
        started_at=trial.started,
        finished_at=finished,
        duration_sec=seconds,
        harbor_reward=trial.reward,
        score=None if trial.score is None else round(trial.score, 4),
        score_eval_std=_spread(scores)["std"] if scores else None,
        score_eval_n=len(scores) or None,
        single_eval=len(scores) == 1 if scores else None,
        exception_info=exception,
        fairtrial=Ours(
            rewards=trial.rewards,
            imported_from=trial.imported_from or "fairtrial",
            agent=trial.agent,
            agent_version=trial.agent_version,
            timed_out=trial.timed_out,
            seconds=trial.seconds,
            usage=trial.usage,
        ),
    )


def _write_assessments(run: Run, trial: Trial, economics: Economics, target: Path) -> None:
    """Write a file for each repeat of each judge, and their summary."""
    for earlier in target.glob(f"{result_files.EVALUATION}_*.json"):
        earlier.unlink()
    # Of one judge and rubric, a later judgement replaces an earlier one.
    judgements = {each.scale: each for each in trial.judgements if each.scores}.values()
    who = economics.model_dump(include={"task_name", "trial_name", "agent_name"})
    time = {"timestamp": (trial.started or run.started).isoformat()}
    repeats = [(each, index) for each in judgements for index in range(len(each.scores))]
    for number, (judgement, index) in enumerate(repeats, 1):
        evaluation = who | time | _evaluation(trial, judgement, index)
        _write_json(target / f"{result_files.EVALUATION}_{number}.json", evaluation)
    groups = [_group(trial, each) for each in judgements]
    _write_json(
        target / result_files.SUMMARY, economics.model_dump(mode="json") | {"groups": groups}
    )


def _scale(judgement: Judgement) -> Json:
    return {
        "evaluator_model": judgement.model or judgement.backend,
        "dimensions_fingerprint": judgement.nasde_fingerprint or judgement.fingerprint[:12],
    }


def _evaluation(trial: Trial, judgement: Judgement, index: int) -> Json:
    marks = [
        {
            "name": each.name,
            "score": _number(each.scores[index]),
            "max_score": _number(each.max),
            "reasoning": each.reasons[index] if index < len(each.reasons) else "",
        }
        for each in judgement.dimensions
        if index < len(each.scores)
    ]
    return _scale(judgement) | {
        "dimensions": marks,
        "total_score": _total(judgement, index),
        "normalized_score": round(judgement.scores[index], 4),
        "summary": judgement.summary,
        "harbor_reward": trial.reward,
        "duration_sec": _seconds(trial),
        "precheck": None if judgement.cap is None else {"normalized_score_cap": judgement.cap},
    }


def _group(trial: Trial, judgement: Judgement) -> Json:
    repeats = range(len(judgement.scores))
    return _scale(judgement) | {
        "n": len(repeats),
        "dominant": judgement is trial.judgement,
        "dimensions": [
            {"name": each.name, "max_score": _number(each.max), **_spread(each.scores)}
            for each in judgement.dimensions
        ],
        **{f"normalized_score_{key}": value for key, value in _spread(judgement.scores).items()},
        "total_score_mean": round(fmean(_total(judgement, index) for index in repeats), 4),
        "harbor_reward": trial.reward,
        "duration_sec_mean": _seconds(trial),
    }


def _spread(scores: list[float]) -> dict[str, float]:
    """Return the spread of scores as NASDE writes it, with a deviation of 0 for a single one."""
    return {key: round(value or 0.0, 4) for key, value in Spread.of(scores) or ()}


def _total(judgement: Judgement, index: int) -> float:
    marks = [each.scores[index] for each in judgement.dimensions if index < len(each.scores)]
    return _number(sum(marks))


def _number(value: float) -> float:
    return int(value) if value == int(value) else round(value, 4)


def _seconds(trial: Trial) -> float | None:
    return trial.seconds if trial.total_seconds is None else trial.total_seconds


def _write_json(path: Path, value: Json) -> None:
    write_atomically(path, json.dumps(value, indent=1) + "\n")
