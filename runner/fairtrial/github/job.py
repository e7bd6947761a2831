"""One Actions job, from its event to its comment."""

import json
import tempfile
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from fairtrial.config.load import Request, load
from fairtrial.engine import consent
from fairtrial.engine.checking import CheckRequest, check
from fairtrial.engine.choices import as_ablation
from fairtrial.engine.execution import execute
from fairtrial.engine.options import Options
from fairtrial.engine.planning import make_plan
from fairtrial.engine.preparation import prepare
from fairtrial.engine.prepared import Prepared
from fairtrial.engine.preview import preview
from fairtrial.engine.reporter import Reporter
from fairtrial.errors import ConfigError, CredentialError, ServiceError
from fairtrial.github import notices
from fairtrial.github.checkout import find_commits
from fairtrial.github.doctor import run_doctor
from fairtrial.github.event import DEPENDABOT, Event, skips_fork
from fairtrial.github.forks import changed_by_fork, context_summary
from fairtrial.github.inputs import Inputs
from fairtrial.github.pruning import ledger_key
from fairtrial.github.publish import Publisher
from fairtrial.github.task_check import comment_on
from fairtrial.github.workflow import Workflow
from fairtrial.guards.text import counted
from fairtrial.records.folder import REPORT, write_atomically
from fairtrial.records.run import Selection


@dataclass(frozen=True)
class Job:
    event: Event
    inputs: Inputs
    publisher: Publisher
    workflow: Workflow
    environ: Mapping[str, str]
    reporter: Reporter = field(default_factory=Reporter)
    cancel: threading.Event = field(default_factory=threading.Event)

    def handle(self) -> int:
        """Do what the event asks for, and return the step's exit status."""
        self.workflow.output(artifact=self._artifact, matrix="[]" if self.inputs.shards else None)
        if self.inputs.doctor:
            return run_doctor(self.event, self.inputs, self.workflow, self.environ, self.reporter)
        if skips_fork(self.event):
            return self._skip_fork()
        if self.event.relabels_closed_pull:
            return self._skip(notices.CLOSED)
        options = self._options()
        if self.inputs.ablate:
            options = as_ablation(options, self.inputs.ablate)
        try:
            prepared = prepare(options, self.environ)
            _require_readiness(prepared)
        except CredentialError:
            if self.event.actor != DEPENDABOT:
                raise
            return self._skip(notices.DEPENDABOT)
        if self.inputs.shards:
            return self._plan(prepared, self.inputs.shards)
        self._announce(options.out)
        if prepared.plan.only_tasks_changed:
            return self._check_tasks(options)
        if prepared.will_spend:
            if self.inputs.merge and not options.merge:
                raise ServiceError(
                    f"No shard's results are in {self.inputs.merge}, so nothing was measured.",
                    "Read the logs of the shards and of the download step, then rerun all jobs.",
                )
            self.publisher.running(prepared.run)
        run = execute(prepared, self.reporter, self.cancel)
        status = self.publisher.results(run, options.out, prepared.suite.template)
        if prepared.will_spend and not run.was_cut_short:
            self.publisher.prune_ledgers(run.suite)
        return status

    def is_idle(self) -> bool:
        """Return whether the event needs no trial and no check, whatever history may hold."""
        if self.inputs.doctor:
            return False
        if self.event.relabels_closed_pull or (skips_fork(self.event) and not self._shows_fork):
            return True
        if skips_fork(self.event):
            return not changed_by_fork(self.event, self.inputs, self.environ).variants["head"]
        plan = make_plan(load(self._options().request, self.environ), self.environ)
        return not (plan.cells or plan.only_tasks_changed)

    @property
    def _artifact(self) -> str:
        return f"fairtrial-{self.inputs.key}"

    def _options(self) -> Options:
        inputs, number = self.inputs, self.event.pull_number
        commits = find_commits(self.event, inputs, self.environ)
        selection = Selection(
            config=inputs.config,
            variants=inputs.variants,
            tasks=inputs.tasks,
            models=inputs.models,
            efforts=inputs.efforts,
            attempts=inputs.attempts,
            skill_gain=inputs.skill_gain,
        )
        return Options(
            request=Request(
                config=Path(inputs.config),
                base=commits.base,
                head=commits.head,
                selection=selection,
            ),
            out=Path(self.environ.get("FAIRTRIAL_RESULTS") or _scratch(self.environ)),
            jobs=inputs.jobs,
            shard=inputs.shard,
            tag=inputs.tag,
            yes=inputs.uncapped_spend,
            reference=inputs.reference,
            accepted=self.publisher.standing().accepted,
            history=self.publisher.open_branch(),
            ledger=ledger_key(number, inputs.key) if number else None,
            feeds_trend=commits.feeds_trend and inputs.concludes,
            merge=_shard_folders(Path(inputs.merge)) if inputs.merge else (),
            front="action",
        )

    def _announce(self, out: Path) -> None:
        """Name the folder to upload, before any trial, so that a killed run's is uploaded too."""
        shard = "-shard-{}-of-{}".format(*self.inputs.shard) if self.inputs.shard else ""
        upload = self._artifact + shard if shard or self.inputs.upload_artifact else None
        self.workflow.output(results=out, upload=upload)

    def _skip(self, reason: str) -> int:
        self.workflow.annotate("notice", f"Skipped. {reason}")
        self.publisher.notice("skipped", notices.skipped(reason), news=False, comment=False)
        return 0

    @property
    def _shows_fork(self) -> bool:
        """Whether this job is the one of its workflow that shows what a fork changes."""
        return self.inputs.concludes and not self.event.relabels_closed_pull

    def _skip_fork(self) -> int:
        status = self._skip(notices.FORK)
        if self._shows_fork:
            summary = context_summary(self.event, self.inputs, self.environ, self.cancel)
            self.workflow.summarise(summary)
        return status

    def _plan(self, prepared: Prepared, most: int) -> int:
        needed = prepared.will_spend and not prepared.plan.only_tasks_changed
        count = min(most, len(prepared.plan.cells)) if needed else 0
        self.reporter.planned(preview(prepared))
        self.workflow.output(matrix=json.dumps([f"{n}/{count}" for n in range(1, count + 1)]))
        self.reporter.notice(f"Planned {counted(count, 'shard')}.")
        return 0

    def _check_tasks(self, options: Options) -> int:
        asked = CheckRequest(options.request, out=options.out)
        checked = check(asked, self.environ, self.reporter, self.cancel)
        markdown, valid = comment_on(checked), not checked.faulty
        write_atomically(options.out / "report.md", markdown)
        self.workflow.output(report=options.out / "report.md", cost_usd=0)
        if not valid:
            self.workflow.annotate("error", "An edited task is broken, vacuous or flaky.")
        self.publisher.notice("tasks-valid" if valid else "tasks-invalid", markdown, news=not valid)
        return 0 if valid else ConfigError.exit_status


def _require_readiness(prepared: Prepared) -> None:
    """Raise for a run that cannot start, before a comment says "running" or a shard is planned."""
    plan = prepared.plan
    if plan.only_tasks_changed:
        return
    if prepared.will_spend and plan.unready and not plan.ready_variants:
        raise consent.no_credentials(prepared)
    consent.require_credentials(prepared)
    consent.require_consent(prepared, Reporter())


def _shard_folders(downloads: Path) -> list[Path]:
    """Return the shards' folders. download-artifact puts a lone one straight into `downloads`."""
    return [
        each for each in (downloads, *sorted(downloads.glob("*/"))) if (each / REPORT).is_file()
    ]


def _scratch(environ: Mapping[str, str]) -> str:
    return tempfile.mkdtemp(prefix="fairtrial-", dir=environ.get("RUNNER_TEMP"))
