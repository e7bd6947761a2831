"""Gives the judge a container of its own, with a copy of a trial's finished workspace."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from fairtrial.agents.base import Login, Settings
from fairtrial.agents.prices import Price
from fairtrial.agents.registry import find
from fairtrial.config.inline import DEFAULT_IMAGE
from fairtrial.config.overlay import overlay
from fairtrial.config.suite import Access, Environment, JudgeSetup, Task, Variant
from fairtrial.errors import CredentialError, ServiceError
from fairtrial.files import Bundle, File
from fairtrial.guards.redaction import SECRETS
from fairtrial.guards.text import end_of
from fairtrial.judge.judge import Judge, trial_config
from fairtrial.records import folder
from fairtrial.records.base import Billing
from fairtrial.records.failure import Failure
from fairtrial.records.rules import OpenRule
from fairtrial.records.trace import Trace
from fairtrial.records.trial import Trial
from fairtrial.repo.scratch import is_git_path
from fairtrial.rules.asking import ask_judge
from fairtrial.sandbox.base import Box, BoxSpec, Image, ImageSpec
from fairtrial.trials.boxes import Resources, failure_of
from fairtrial.trials.invocation import Invocation, equip, invoke
from fairtrial.trials.patch import apply_patch
from fairtrial.trials.snapshot import read_under
from fairtrial.trials.workspaces import Start, lay, scratch_home

WORKDIR = "/judge"
COPYING_SECONDS = 1800


@dataclass(frozen=True)
class ReadyJudge:
    """A judge that is ready to be asked."""

    setup: JudgeSetup
    judge: Judge
    login: Login | None

    @classmethod
    def of(
        cls,
        setup: JudgeSetup,
        prices: Mapping[str, Price],
        environ: Mapping[str, str],
        *,
        overrule: bool = False,
    ) -> "ReadyJudge":
        """Raises CredentialError. With `overrule`, the setup's rubric replaces the tasks' own."""
        judge = Judge(setup, environ, prices, overrule=overrule)
        login = None
        if judge.needs_room:
            login = find(setup.settings.agent).login(setup.settings, environ)
            SECRETS.add(*login.secrets)
        return cls(setup, judge, login)

    @property
    def billing(self) -> Billing:
        return self.login.billing if self.login else self.judge.billing

    @property
    def reads_workspace(self) -> bool:
        return self.judge.needs_room and self.setup.settings.agent != "command"

    def judge_trial(
        self,
        resources: Resources | None,
        out: Path,
        trial: Trial,
        origin: tuple[Task, Variant] | None,
        *,
        again: bool = False,
    ) -> str | None:
        """Add a score and answer the rules' questions, where they are missing or `again`.

        With no `origin`, the judge has only the saved evidence. Return why a question stays open.
        """
        saved = out / trial.dir
        run_in_sandbox = partial(self._ask, resources, saved, origin)
        if is_for_judging(out, trial) and (again or trial.score is None):
            trial.add_judgement(self.judge.judge(saved, trial, run_in_sandbox))
        rules = {
            name: rule
            for name, rule in open_rules(out, trial).items()
            if again or trial.unknown_rules.get(name) == "judge"
        }
        return ask_judge(trial, rules, partial(self.judge.answer, saved, trial, run_in_sandbox))

    def _ask(
        self,
        resources: Resources | None,
        saved: Path,
        origin: tuple[Task, Variant] | None,
        settings: Settings,
        prompt: str,
    ) -> Trace:
        assert resources
        seconds = self.setup.seconds
        try:
            image = self._image(resources, origin and origin[0])
            equipment = equip(settings, self.login, seconds, resources.sandbox, resources.networks)
            network = equipment.network(Access())
            with resources.open(Environment(), image, seconds, [network], equipment) as box:
                if origin and self.reads_workspace:
                    start = _start(resources, image, box, *origin)
                    _restore(resources, box, start, saved, *origin)
                how = Invocation(
                    settings, equipment, scratch_home(box, None), resources.prices, self.setup.env
                )
                outcome = invoke(box, how, prompt, seconds)
        except (ServiceError, CredentialError) as error:
            return Trace(failure=failure_of(error))
        trace = outcome.trace
        if outcome.timed_out:
            trace.failure = Failure.of("timeout", f"The judge was stopped after {seconds:g} s.")
        elif outcome.status and not trace.failure:
            stderr = end_of(outcome.stderr.decode(errors="replace"))
            trace.failure = Failure.of("crash", f"The judge exited {outcome.status}. {stderr}")
        return trace

    def _image(self, resources: Resources, task: Task | None) -> Image:
        if task and self.reads_workspace:
            image = resources.workspaces.image(task)
            return (
                _with_workspace_of(image, self.setup.image, resources)
                if self.setup.image
                else image
            )
        own = None if self.reads_workspace else self.setup.folder
        return resources.sandbox.image(
            ImageSpec(base=self.setup.image or DEFAULT_IMAGE, workspace=own, workdir=WORKDIR)
        )


def is_for_judging(out: Path, trial: Trial) -> bool:
    """A trial that ended in an error left no work to judge, and a task can opt out."""
    return _left_work(trial) and trial_config(out / trial.dir).guidance.judged


def open_rules(out: Path, trial: Trial) -> dict[str, OpenRule]:
    """Return the rules that only the judge can settle, whether or not it has."""
    return trial_config(out / trial.dir).open_rules if _left_work(trial) else {}


def needs_judge(out: Path, trial: Trial) -> bool:
    """Return whether a trial lacks a score or an answer that the judge can give."""
    if _left_work(trial) and trial.has_open_questions:
        return True
    return trial.score is None and is_for_judging(out, trial)


def _left_work(trial: Trial) -> bool:
    return trial.status == "scored" and not trial.reused


def _with_workspace_of(image: Image, base: str, resources: Resources) -> Image:
    """Return the image `base` with a copy of another image's workspace in it."""
    if image.workdir == "/":  # Too much to copy. The judge gets the files that were changed.
        return resources.sandbox.image(ImageSpec(base=base, workdir=WORKDIR))

    def files() -> Iterator[tuple[str, File]]:
        with resources.sandbox.open(BoxSpec(image, COPYING_SECONDS)) as box:
            for path, file in read_under(box, box.workdir):
                if file and not is_git_path(path):
                    yield path, file

    copy = Bundle(f"workspace of {image.id}", files)
    return resources.sandbox.image(ImageSpec(base=base, workspace=copy, workdir=image.workdir))


def _start(resources: Resources, image: Image, box: Box, task: Task, variant: Variant) -> Start:
    """Return what the agent started from. `box` is the judge's, which is of `image`."""
    own = resources.workspaces.image(task)
    if own == image:
        return resources.workspaces.start(task, variant, own, box)
    with resources.sandbox.open(BoxSpec(own, COPYING_SECONDS)) as other:
        return resources.workspaces.start(task, variant, own, other)


def _restore(
    resources: Resources, box: Box, start: Start, saved: Path, task: Task, variant: Variant
) -> None:
    """Apply the agent's patch, and remove the files under test, which would give the arm away.

    A guide stays as the task has it, the same in both arms, since a rubric may refer to it.
    """
    snapshot = start.snapshot
    for step in task.steps:
        snapshot = snapshot.overlaid(dict(step.files or ()))
    patch = (saved / folder.PATCH).read_bytes() if (saved / folder.PATCH).is_file() else b""
    edits = apply_patch(snapshot, patch, resources.workspaces.scratch)
    hidden = set(start.under_test) - overlay(variant, task).guides
    kept = {path: file for path, file in edits.items() if path not in hidden}
    lay(box, kept, remove=[".git", *sorted(hidden)])
