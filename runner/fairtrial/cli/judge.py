"""fairtrial judge"""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any

import click

from fairtrial.advice.agreement import agreement
from fairtrial.agents.prices import priced
from fairtrial.cli.console import progress, say
from fairtrial.cli.options import FOLDER, config_options
from fairtrial.cli.preflight import require_consent_to_bill
from fairtrial.cli.run import show
from fairtrial.cli.run_options import COUNT
from fairtrial.config import judging
from fairtrial.config.hidden import Hidden
from fairtrial.config.load import Request, bare_suite, judge_setup, load
from fairtrial.config.locate import locate, missing
from fairtrial.config.source import Source
from fairtrial.config.suite import Suite, Task, Variant
from fairtrial.config.variables import require_set
from fairtrial.engine import outfolder
from fairtrial.engine.saved import origin_of, request_for
from fairtrial.errors import ConfigError, CredentialError, FairtrialError, ServiceError
from fairtrial.guards.redaction import SECRETS
from fairtrial.guards.text import counted
from fairtrial.records import folder
from fairtrial.records.judgement import Judgement
from fairtrial.records.run import Run
from fairtrial.records.trial import Trial
from fairtrial.records.usage import Usage
from fairtrial.trials.allowance import Allowance
from fairtrial.trials.boxes import open_resources
from fairtrial.trials.judging import ReadyJudge, is_for_judging
from fairtrial.trials.sandboxes import MOST_JOBS
from fairtrial.verdict.scheduler import conclude

Work = list[tuple[Trial, tuple[Task, Variant] | None]]
"""Each trial, with what its workspace can be made again from."""

_TRACES_OF_WORK = folder.ANSWER, folder.PATCH, folder.TRAJECTORY, folder.ARTIFACTS


@click.command("judge")
@click.argument("out", type=FOLDER, metavar="DIR")
@config_options
@click.option("--agent", help="claude, codex, anthropic, openai or command.")
@click.option("--model", "--judge-model", "model", help="The judge's model.")
@click.option("--rubric", metavar="NAME|FILE", help="Replaces every task's rubric.")
@click.option("--repeats", type=COUNT, metavar="N", help="Judgements of each trial.")
@click.option("--command", metavar="TEXT", help="What a `command` judge runs.")
@click.option("--base-url", metavar="URL", help="Another provider or gateway.")
@click.option("--jobs", type=COUNT, default=MOST_JOBS, metavar="N", help="Trials at once.")
@click.option("--yes", "-y", is_flag=True, help="Spend without asking.")
def command(
    out: Path, config: Path | None, directory: Path, jobs: int, yes: bool, **flags: Any
) -> None:
    """Judge saved trials again. No agent runs, and earlier judgements are kept.

    The judge is the config's, with these options laid over it.
    """
    with outfolder.claimed(out, keep=True):
        run = folder.load_run(out)
        request = request_for(run, directory, config, out)
        suite = _settings(run, request, flags["command"])
        setup = judge_setup(suite.judge, directory=directory, environ=os.environ, **flags)
        require_set(setup.unset, "The judge")
        SECRETS.add(*suite.secrets)
        ready_judge = ReadyJudge.of(setup, suite.prices, os.environ, overrule=bool(flags["rubric"]))
        work = _work(run, out, request if ready_judge.reads_workspace else None)
        for line in _plan(work, out, ready_judge, suite):
            say(line)
        if ready_judge.billing == "api" and suite.budget.usd is None and not yes:
            require_consent_to_bill()

        added: list[Judgement] = []
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            stopped = _judge_all(work, out, ready_judge, suite, jobs, added)
        except KeyboardInterrupt:
            stopped = "Judging was interrupted."
        scored = sum(each.score is not None for each in added)
        if scored:
            run.judge_billing = ready_judge.billing
            _reconsider(run)
        outfolder.write_all(out, run, suite.template)
    for sentence in agreement(run):
        say(sentence)
    show(run, out)
    if stopped or not scored:
        rejected = any(each.cause == "credential" for each in added)
        raise (CredentialError if rejected else ServiceError)(
            f"The judge scored {scored} of {counted(len(work), 'trial')}. "
            f"{stopped or added[0].error}",
            "Earlier judgements are kept.",
        )
    sys.exit(run.exit_status)


def _settings(run: Run, request: Request, command: str | None) -> Suite:
    """From the config as it is now, since that is where a new judge would be written."""
    tree, path = locate(request.directory, request.config, None)
    if source := Source.read(tree, path, os.environ) if path else None:
        judge = judging.configured(source, Hidden([source]))
        return replace(bare_suite(source), judge=judge, secrets=source.secrets)
    if request.config:
        raise missing(request.directory, request.config, None)
    suite = Suite(run.suite, tree.root, config="", tasks=(), variants={"head": {}})
    # A saved folder may be anyone's, so it cannot take an agent CLI out of its container.
    return replace(suite, sandbox="local") if command and run.sandbox == "local" else suite


def _work(run: Run, out: Path, request: Request | None) -> Work:
    trials = [
        trial
        for trial in run.trials
        if is_for_judging(out, trial)
        and any((out / trial.dir / name).exists() for name in _TRACES_OF_WORK)
    ]
    if not trials:
        raise ConfigError(
            f"{out} holds no trial with work to judge.",
            "Errors are not judged, nor are trials with no saved answer, diff or trace.",
        )
    try:
        measured = request and load(replace(request, need_secrets=False), os.environ)
    except FairtrialError:
        measured = None
    return [(trial, origin_of(measured, out, trial) if measured else None) for trial in trials]


def _plan(work: Work, out: Path, ready_judge: ReadyJudge, suite: Suite) -> Iterator[str]:
    agent, model = ready_judge.setup.settings.agent, ready_judge.setup.settings.model
    billing = {"api": "API billing", "subscription": "subscription"}.get(ready_judge.billing)
    parts = [agent, model, counted(ready_judge.setup.repeats, "repeat"), billing]
    yield f"Judging {counted(len(work), 'trial')}: {', '.join(filter(None, parts))}."
    is_capped = ready_judge.billing == "api" and suite.budget.usd is not None
    if is_capped and model and priced(Usage(input=1), model, suite.prices).cost_usd is None:
        yield f"{model} has no known price, so `budget.usd` cannot hold it. Add it to `prices`."
    if unasked := sum(not folder.read_text(out / t.dir / folder.PROMPT).strip() for t, _ in work):
        yield (
            f"The task's prompt is unknown for {counted(unasked, 'trial')}. "
            "`fairtrial import --config` can supply it."
        )
    if ready_judge.reads_workspace and (bare := sum(not origin for _, origin in work)):
        yield (
            f"The workspace of {counted(bare, 'trial')} cannot be made again here, so the judge "
            "gets the saved answer, diff and artifacts alone."
        )


def _judge_all(
    work: Work, out: Path, ready_judge: ReadyJudge, suite: Suite, jobs: int, added: list[Judgement]
) -> str | None:
    """Saves each judgement as it ends, and puts it in `added`. Returns why it stopped early."""
    allowance = Allowance(suite.budget)
    with ExitStack() as stack:
        resources = (
            stack.enter_context(open_resources(suite, os.environ))
            if ready_judge.judge.needs_room
            else None
        )
        advance = stack.enter_context(progress("Judging", len(work)))
        # Unlike an executor's, its threads do not keep an interrupted process alive and spending.
        pool = stack.enter_context(ThreadPool(jobs))

        def judge(index: int) -> tuple[Trial, Judgement] | None:
            if allowance.used_up():
                return None
            trial, origin = work[index]
            copy = trial.model_copy(deep=True)
            ready_judge.judge_trial(resources, out, copy, origin)
            allowance.charge(copy.judgements[-1].usage.cost_usd)
            return trial, copy.judgements[-1]

        for trial, judgement in filter(None, pool.imap_unordered(judge, range(len(work)))):
            trial.add_judgement(judgement)
            folder.save_trial(out, trial)
            added.append(judgement)
            advance(f"{Path(trial.dir).name}: {judgement.error or f'{trial.score:.2f}'}", len(work))
    return allowance.used_up() if len(added) < len(work) else None


def _reconsider(run: Run) -> None:
    before = run.verdict
    run.adopt(conclude(run))
    if before == "incomplete" and run.stopped and run.verdict != "regressed":
        run.verdict = before  # No judge can make up for the trials that never ran.
    if before != run.verdict:
        run.notices.append(f"Judging again changed the verdict from {before} to {run.verdict}.")
