"""Reads a trial of a NASDE export, and the assessments in a NASDE job."""

import re
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from fairtrial.errors import ConfigError
from fairtrial.formats.harbor.errors import TIMEOUT
from fairtrial.formats.imported import Imported
from fairtrial.formats.nasde import result_files
from fairtrial.formats.nasde.result_files import Economics, Evaluation, Mark, Metrics
from fairtrial.formats.reading import is_plain_file, read_result
from fairtrial.records import folder as names
from fairtrial.records.folder import R, read_text
from fairtrial.records.judgement import DimensionScore, Judgement
from fairtrial.records.trial import Trial, deciding_reward
from fairtrial.records.usage import Usage

_VARIANT_FILE = re.compile(r"diff --git a/((CLAUDE|AGENTS|GEMINI)\.md |\.claude/skills/)")
_WORKSPACE = f"{names.ARTIFACTS}/workspace/"


def holds_export(folder: Path) -> bool:
    """Tell whether a folder is one trial of a NASDE export."""
    return '"trial_name"' in read_text(folder / result_files.METRICS)


def read_export(folder: Path, problems: list[str]) -> Imported:
    """Read one trial of an export, whether NASDE or fairtrial wrote it."""
    metrics = read_result(Metrics, folder / result_files.METRICS)
    job = folder.name.removesuffix(f"__{metrics.trial_name}")
    imported = Imported(_trial(metrics, folder), job, identity=metrics.trial_name)
    imported.take_trajectory(folder)
    imported.take(names.CHECK, folder / result_files.VERIFIER_OUTPUT)
    _take_assessments(imported, folder, problems)
    if ours := metrics.fairtrial:
        imported.trial = imported.trial.model_copy(update=dict(ours))
        imported.identity = folder.name
        for name in (names.PATCH, names.PROMPT, names.ANSWER):
            imported.take(name, folder / name)
    else:
        _take_usage(imported, metrics)
        _take_patch(imported, folder / names.PATCH)
    return imported


def add_to_job_trial(imported: Imported, folder: Path, problems: list[str]) -> None:
    """Add what NASDE leaves in a Harbor trial's folder: assessments, a patch and costs."""
    _take_assessments(imported, folder, problems)
    _take_patch(imported, folder / "agent_changes.diff")
    if names.PATCH in imported.files:
        # A copy of the whole repository would crowd the patch out of a judge's view.
        imported.files = {
            name: file for name, file in imported.files.items() if not name.startswith(_WORKSPACE)
        }
    if figures := _optional(Economics, folder / result_files.SUMMARY, problems):
        imported.trial.imported_from = "nasde"
        if not imported.trial.usage.cost_usd:
            _take_usage(imported, figures)


def _optional(kind: type[R], path: Path, problems: list[str]) -> R | None:
    """Read a file that may be missing or damaged, which does not cost the trial its reward."""
    if not is_plain_file(path):
        return None
    try:
        return read_result(kind, path)
    except ConfigError as error:
        problems.append(f"A file was left out. {error.cause}")
        return None


def _trial(metrics: Metrics, folder: Path) -> Trial:
    # NASDE writes 0.0 for a reward that is missing, so a zero needs its file.
    reward = metrics.harbor_reward
    if reward == 0 and not read_text(folder / result_files.REWARD).strip():
        reward = None
    exception = metrics.exception_info
    error = exception.failure(counts=reward is not None) if exception else None
    rewards = {} if reward is None or error else {"reward": reward}
    return Trial(
        task=metrics.task_name,
        variant=metrics.agent_name,
        status="error" if error else "scored",
        reward=deciding_reward(rewards) if rewards else None,
        rewards=rewards,
        score=None if error else metrics.score,
        error=error,
        timed_out=exception is not None and exception.exception_type == TIMEOUT,
        model=metrics.model_name or None,
        effort=metrics.reasoning_effort or None,
        started=metrics.started_at,
        total_seconds=metrics.duration_sec,
        imported_from="nasde",
    )


def _take_usage(imported: Imported, figures: Economics) -> None:
    """Keep NASDE's token counts, and its cost unless there are reasoning tokens.

    NASDE adds reasoning to a completion count that holds it already, and prices the sum.
    """
    tokens = figures.token_usage
    if tokens is None:
        return
    written = tokens.cache_write_tokens
    if written is None and imported.trace:
        written = imported.trace.usage.cache_write
    cached = (tokens.cached_tokens or 0) + (written or 0)
    uncached = tokens.input_tokens
    if uncached:
        uncached = max(0, uncached - cached)
    completion = tokens.completion_tokens
    cost = None if tokens.reasoning_tokens else figures.cost_usd
    imported.trial.usage = Usage(
        input=uncached,
        cache_read=tokens.cached_tokens,
        cache_write=written,
        output=tokens.output_tokens if completion is None else completion,
        reasoning=tokens.reasoning_tokens or None,
        cost_usd=cost,
        priced_by="NASDE" if cost else None,
    )
    imported.recompute_cost = figures.cost_usd is not None


def _take_patch(imported: Imported, path: Path) -> None:
    """Keep NASDE's diff without the variant's own files, which it shows as the agent's work."""
    if patch := read_text(path):
        sections = re.split(r"(?m)^(?=diff --git )", patch)
        imported.files[names.PATCH] = "".join(s for s in sections if not _VARIANT_FILE.match(s))


def _take_assessments(imported: Imported, folder: Path, problems: list[str]) -> None:
    """Add a judgement for each judge and rubric that assessed the trial."""
    numbered = folder.glob(f"{result_files.EVALUATION}_*.json")
    paths = sorted(numbered, key=lambda path: (len(path.name), path.name))
    groups: dict[tuple[str | None, str], list[Evaluation]] = defaultdict(list)
    for path in paths or [folder / f"{result_files.EVALUATION}.json"]:
        if each := _optional(Evaluation, path, problems):
            groups[each.evaluator_model, each.dimensions_fingerprint].append(each)
            imported.precheck = each.precheck or imported.precheck
    if imported.trial.error:
        return
    # The last judgement decides, which in NASDE is the largest group, then the newest.
    for group in sorted(groups.values(), key=lambda g: (len(g), max(e.timestamp for e in g))):
        imported.trial.add_judgement(_judgement(group))


def _judgement(repeats: list[Evaluation]) -> Judgement:
    marks: dict[str, list[Mark]] = defaultdict(list)
    for repeat in repeats:
        for mark in repeat.dimensions:
            marks[mark.name].append(mark)
    scores = [_score(repeat) for repeat in repeats]
    return Judgement(
        backend="nasde",
        model=repeats[0].evaluator_model,
        rubric="NASDE dimensions",
        fingerprint=repeats[0].dimensions_fingerprint or "unknown",
        nasde_fingerprint=repeats[0].dimensions_fingerprint,
        score=fmean(scores),
        scores=scores,
        dimensions=[
            DimensionScore(
                name=name,
                max=given[0].max_score,
                weight=given[0].max_score,
                scores=[mark.score for mark in given],
                reasons=[mark.reasoning for mark in given],
            )
            for name, given in marks.items()
        ],
        summary=repeats[-1].summary,
    )


def _score(repeat: Evaluation) -> float:
    """Return a repeat's score without NASDE's rounding, unless a precheck or weights changed it."""
    most = sum(mark.max_score for mark in repeat.dimensions)
    if most:
        exact = sum(mark.score for mark in repeat.dimensions) / most
        if round(exact, 4) == repeat.normalized_score:
            return exact
    return repeat.normalized_score
