"""Turns what a try produced into the trial's record and the files of its folder."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

from fairtrial.advice.failure_modes import failure_modes
from fairtrial.agents.registry import find
from fairtrial.agents.skill_reads import skills_touched
from fairtrial.config.suite import Task, Variant
from fairtrial.guards.paths import portable
from fairtrial.guards.redaction import SECRETS
from fairtrial.judge.masking import WORKSPACE_FILES, mark_setup_text
from fairtrial.records import folder
from fairtrial.records.atif import to_atif
from fairtrial.records.base import Arm
from fairtrial.records.rules import Claim
from fairtrial.records.trace import Activity, Trace
from fairtrial.records.trial import (
    Expectation,
    Skills,
    Trial,
    TrialConfig,
    deciding_reward,
    trial_dir,
)
from fairtrial.rules.answering import answer_rules, expectations
from fairtrial.rules.conduct import Conduct, Edits
from fairtrial.trials.try_result import TryResult

CHECK_TAIL = 1_500


def blank_trial(task: Task, variant: Variant, arm: Arm, attempt: int) -> Trial:
    settings = variant.settings
    # A command has no known folders, and may find any skill among its files.
    among_files = () if find(settings.agent).skill_folders else variant.outline.skills
    return Trial(
        task=task.name,
        variant=variant.name,
        arm=arm,
        attempt=attempt,
        dir=trial_dir(task.name, variant.name, arm, attempt),
        agent=settings.agent,
        agent_version=settings.version,
        provider=find(settings.agent).provider(settings),
        model=settings.model,
        effort=settings.effort,
        skills=Skills(installed=sorted({*variant.skills, *among_files, *task.skills})),
    )


def fill_in(trial: Trial, task: Task, result: TryResult) -> None:
    work, trace = result.work, result.work.trace
    if work.outcomes:
        trial.usage = trace.usage
        trial.answered_by = trace.model
        trial.seconds = round(work.seconds, 3)
        trial.exit_status = work.outcomes[-1].status
        trial.timed_out = work.timed_out
        trial.iterations = len(work.outcomes)
        trial.capped = work.capped
        trial.activity = Activity.of(trace) if trace.turns else None
        trial.skills.loaded, trial.skills.used = trace.skills_loaded, trace.skills_used
        trial.skills.traced = bool(trace.turns) or trace.reports_skills
        trial.skills.touched = skills_touched(trace.calls, trial.skills.installed)
        trial.tools = sorted({call.name for call in trace.calls if not call.failed})
        trial.load_failures = trace.load_failures
    trial.flags = SECRETS.json(list(dict.fromkeys([*work.flags, *result.flags])))
    trial.check_tail = _check_output(task, result)[-CHECK_TAIL:].decode(errors="replace").strip()
    if result.failure:
        trial.status = "error"
        trial.error = result.failure.model_copy(
            update={"detail": SECRETS.text(result.failure.detail)}
        )
        return
    trial.failure_modes = failure_modes(trace, work.timed_out, result.changed)
    trial.changed_files = len(result.changed)
    trial.rewards = result.rewards
    trial.reward, trial.expectations = reward_of(task, result, work.unredacted)
    if task.rules:
        conduct = _conduct(result, work.unredacted, result.rule_shell)
        result.open_rules = answer_rules(trial, task.rules, conduct)


def reward_of(
    task: Task, result: TryResult, trace: Trace
) -> tuple[float | None, list[Expectation]]:
    """Return what the check gave, or 0 if an expectation is not met by the unredacted work."""
    reward = deciding_reward(result.rewards) if result.rewards else None
    if not task.expect:
        return reward, []
    conduct = _conduct(result, trace, result.expect_shell)
    outcomes = SECRETS.json(expectations(task.expect, conduct))
    if not all(outcome.met for outcome in outcomes):
        return 0.0, outcomes
    return 1.0 if reward is None else reward, outcomes


def _conduct(result: TryResult, trace: Trace, shell: dict[str, Claim]) -> Conduct:
    added = {
        **Edits.of_patch(result.patch.decode(errors="replace")).added,
        **result.unredacted_lines,
    }
    edits = Edits(result.changed, result.created, result.deleted, added)
    output = b"\n".join(grade.unredacted or grade.output for grade in result.grades)
    return Conduct(trace, edits, output.decode(errors="replace"), result.contents, shell)


def write_trial(out: Path, trial: Trial, task: Task, variant: Variant, result: TryResult) -> None:
    """result.json comes last, so that a folder without it is known to be unfinished."""
    root, outcomes = out / trial.dir, result.work.outcomes
    with suppress(OSError):  # If the folder cannot be written, the first write says so.
        (root / folder.RESULT).unlink()
    shutil.rmtree(root, ignore_errors=True)
    prompt = "\n\n".join(step.prompt for step in task.steps)
    files: dict[str, str | bytes] = {folder.PROMPT: prompt}
    # These are redacted by their values, since a secret may be a word that is also a key of theirs.
    records = {
        folder.CONFIG: SECRETS.record(_config(task, variant, result)).model_dump_json(indent=1)
    }
    if outcomes:
        trace = SECRETS.record(result.work.trace)
        mark_setup_text(trace, variant, result.under_test)
        trajectory = to_atif(
            trace, SECRETS.text(outcomes[0].prompt), trial.agent, trial.agent_version
        )
        records[folder.TRAJECTORY] = json.dumps(trajectory, indent=1)
        files |= {
            folder.EVENTS: b"".join(outcome.events for outcome in outcomes),
            folder.STDERR: b"".join(outcome.stderr for outcome in outcomes),
            folder.ANSWER: result.work.answer,
            folder.PATCH: result.patch,
            folder.CHECK: _check_output(task, result),
        }
    if len(outcomes) > 1 or variant.strategy != "plain":
        for number, outcome in enumerate(outcomes, 1):
            files[f"{folder.ITERATIONS}/{number}/{folder.PROMPT}"] = outcome.prompt
            files[f"{folder.ITERATIONS}/{number}/{folder.ANSWER}"] = outcome.trace.answer
    for name, file in result.artifacts.files.items():
        files[f"{folder.ARTIFACTS}/{portable(SECRETS.text(name))}"] = file.data
    for name, content in files.items():
        clean = SECRETS.text(content) if isinstance(content, str) else SECRETS.data(content)
        folder.write_atomically(root / name, clean)
    for name, text in records.items():
        folder.write_atomically(root / name, text)
    folder.save_trial(out, trial)


def _check_output(task: Task, result: TryResult) -> bytes:
    if len(task.steps) == 1:
        return b"".join(grade.output for grade in result.grades)
    return b"".join(
        f"== {step.name} ==\n".encode() + grade.output + b"\n"
        for step, grade in zip(task.steps, result.grades, strict=False)
    )


def _config(task: Task, variant: Variant, result: TryResult) -> TrialConfig:
    environment = task.environment
    return TrialConfig(
        task={
            "name": task.name,
            "format": task.format,
            "fingerprint": task.fingerprint,
            "image": environment.image or environment.dockerfile,
            "setup": environment.setup,
            "rules": {rule.name: rule.fingerprint for rule in task.rules},
            "steps": [
                {"name": s.name, "timeout": s.seconds, "check": s.check and s.check.command}
                for s in task.steps
            ],
        },
        variant={
            "name": variant.name,
            "agent": variant.settings.agent,
            "model": variant.settings.model,
            "fingerprint": variant.fingerprint,
            "files": file_hashes(variant),
            WORKSPACE_FILES: sorted(result.under_test),
            **variant.described,
        },
        guidance=task.guidance,
        image=result.image,
        precheck=result.precheck,
        open_rules=result.open_rules,
    )


def file_hashes(variant: Variant) -> dict[str, str]:
    return {path: file.blob_id[:12] for path, file in sorted(variant.files.items())}
