"""Writes other tools' trials as an ordinary output folder."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from fairtrial import __version__
from fairtrial.advice.failure_modes import failure_modes
from fairtrial.agents.models import vendor_of
from fairtrial.config.suite import Task
from fairtrial.files import fingerprint
from fairtrial.formats.choices import Choices
from fairtrial.formats.costs import settle_cost
from fairtrial.formats.imported import Imported
from fairtrial.formats.naming import rename_tasks, tell_variants_apart
from fairtrial.guards import limits
from fairtrial.guards.redaction import SECRETS
from fairtrial.guards.text import counted
from fairtrial.history.summary import summarise
from fairtrial.records import folder as names
from fairtrial.records.folder import write_atomically, write_record
from fairtrial.records.history import PastRun
from fairtrial.records.run import Run, Selection, TaskInfo, VariantInfo
from fairtrial.records.trace import Activity
from fairtrial.records.trial import Trial, TrialConfig, trial_dir
from fairtrial.verdict.saved import decide

_NEVER = datetime.max.replace(tzinfo=UTC)


def import_trials(
    found: list[Imported], out: Path, choices: Choices, notices: list[str]
) -> tuple[Run, list[PastRun]]:
    """Write the trials. Return them as one run, and each job of the source as history keeps it."""
    found.sort(key=lambda each: each.trial.started or _NEVER)
    rename_tasks(found)
    for each in found:
        each.trial.variant = choices.variant or each.trial.variant
        settle_cost(each, choices.prices, choices.reprice)
        _describe(each)
    tell_variants_apart(found, lambda each: each.trial.model)
    tell_variants_apart(found, lambda each: each.trial.effort)
    past = _past_runs(found, choices)
    tell_variants_apart(found, lambda each: each.tag)
    attempts: Counter[tuple[str, str]] = Counter()
    for each in found:
        trial = each.trial
        attempts[trial.task, trial.variant] += 1
        trial.attempt = attempts[trial.task, trial.variant]
        trial.dir = trial_dir(*trial.key)
        trial.fingerprint = fingerprint("imported", trial.task, trial.variant, trial.model)
        _write_trial(each, out / trial.dir, choices.tasks.get(trial.task))
    run = _run(found, choices)
    run.notices = [*notices, *_unknowns(run.trials)]
    decide(run)
    return run, past


def _describe(imported: Imported) -> None:
    trial, trace = imported.trial, imported.trace
    trial.provider = vendor_of(trial.model or "") or trial.provider
    if isinstance(check := imported.files.get(names.CHECK), Path):
        output = SECRETS.data(_content(check, limits.FILE_BYTES) or b"")
        trial.check_tail = output[-2000:].decode(errors="replace")
    if trace and trace.turns:
        edited = [path for call in trace.calls if call.kind == "edit" for path in call.paths]
        trial.activity = Activity.of(trace)
        trial.failure_modes = failure_modes(trace, trial.timed_out, edited)


def _write_trial(imported: Imported, folder: Path, task: Task | None) -> None:
    files, room, left_out = dict(imported.files), limits.ARTIFACT_BYTES, 0
    if task:
        files[names.PROMPT] = "\n\n".join(step.prompt for step in task.steps)
    for name, source in files.items():
        is_artifact = name.startswith(names.ARTIFACTS)
        data = _content(source, room if is_artifact else 2 * limits.FILE_BYTES)
        if data is None:
            left_out += 1
            continue
        room -= len(data) if is_artifact else 0
        write_atomically(folder / name, SECRETS.data(data))
    if left_out:
        imported.trial.flags.append(f"Too large or unreadable: {counted(left_out, 'file')}.")
    config = TrialConfig(
        task={"name": imported.trial.task},
        variant={"name": imported.trial.variant, "run": imported.run},
        precheck=imported.precheck,
    )
    if task:
        config.guidance = task.guidance
    write_record(folder / names.CONFIG, config)
    imported.trial = SECRETS.record(imported.trial)
    write_record(folder / names.RESULT, imported.trial)


def _content(source: Path | str, most: int) -> bytes | None:
    """Return a file's bytes, or None if it is too large or unreadable.

    A container that ran as root may have left files that only root can read.
    """
    if isinstance(source, str):
        return source.encode(errors="replace")
    try:
        return source.read_bytes() if source.stat().st_size <= most else None
    except OSError:
        return None


def _mark(imported: Imported) -> str:
    """Return what tells a trial apart, even one that has neither a name nor a time."""
    trial, answer = imported.trial, imported.files.get(names.ANSWER, "")
    where = [imported.run, imported.identity, trial.task, trial.variant, str(trial.started)]
    text = answer if isinstance(answer, str) else (_content(answer, limits.FILE_BYTES) or b"").hex()
    return fingerprint(where, trial.model, trial.reward, text)


def _run(found: Sequence[Imported], choices: Choices) -> Run:
    trials = [each.trial for each in found]
    times = [trial.started for trial in trials if trial.started]
    tags, commits = {each.tag for each in found}, {each.commit for each in found}
    return Run(
        # The same source gives the same id, so that it is never counted twice.
        id=f"import-{fingerprint(*map(_mark, found))[:10]}",
        version=__version__,
        started=min(times, default=datetime.now(UTC)),
        seconds=sum(trial.total_seconds or trial.seconds or 0 for trial in trials),
        head_commit=commits.pop() if len(commits) == 1 else None,
        suite=choices.suite,
        tag=choices.tag or (tags.pop() if len(tags) == 1 else None),
        sandbox="imported",
        selection=Selection(config=""),
        planned=len(trials),
        tasks=[TaskInfo(name=name) for name in sorted({trial.task for trial in trials})],
        variants=list({trial.variant: _variant(trial) for trial in trials}.values()),
        trials=trials,
    )


def _variant(trial: Trial) -> VariantInfo:
    return VariantInfo(
        name=trial.variant,
        fingerprint=fingerprint("imported", trial.variant, trial.model, trial.effort),
        agent=trial.agent,
        agent_version=trial.agent_version,
        provider=trial.provider,
        model=trial.model,
        effort=trial.effort,
    )


def _past_runs(found: Sequence[Imported], choices: Choices) -> list[PastRun]:
    runs: dict[str, list[Imported]] = defaultdict(list)
    for each in found:
        runs[each.run].append(each)
    return [summarise(_run(members, choices)) for members in runs.values()]


def _unknowns(trials: Sequence[Trial]) -> list[str]:
    scored = [trial for trial in trials if not trial.error]
    unrewarded = sum(trial.reward is None for trial in scored)
    unpriced = sum(bool(trial.usage.tokens) and trial.usage.cost_usd is None for trial in trials)
    notices = []
    if 0 < unrewarded < len(scored):
        notices.append(f"The reward of {counted(unrewarded, 'trial')} is unknown, and is no zero.")
    if unpriced:
        notices.append(
            f"The cost of {counted(unpriced, 'trial')} is unknown. "
            "Import with --reprice or --prices to price the tokens."
        )
    return notices
