"""One try at a task in one box: the agent, or a saved patch, and then the grading."""

import threading
from dataclasses import replace
from functools import partial

from fairtrial.agents.base import Login, Settings
from fairtrial.agents.registry import find
from fairtrial.config.suite import Step, Task, Variant
from fairtrial.files import File, Files
from fairtrial.sandbox.base import Box
from fairtrial.trials import harbor
from fairtrial.trials.boxes import Resources
from fairtrial.trials.inspection import shell_seconds
from fairtrial.trials.invocation import Equipment, Invocation, equip, invoke, longest_wait
from fairtrial.trials.patch import apply_patch
from fairtrial.trials.session import variant_on, with_mocks
from fairtrial.trials.snapshot import read_under
from fairtrial.trials.step_grading import grade_step
from fairtrial.trials.strategies import Meter, Work, iterations_of, work_on
from fairtrial.trials.task_box import TaskBox, open_task_box
from fairtrial.trials.try_result import TryResult
from fairtrial.trials.workspaces import lay, scratch_home

SHELL_SECONDS = 8 * 3600


class Try:
    """One go at a trial. A failure that may pass is followed by another, in a new box."""

    def __init__(
        self, resources: Resources, task: Task, variant: Variant, meter: Meter | None = None
    ) -> None:
        self._resources = resources
        self._task = task
        self._variant = variant
        self._on_task = variant_on(task, variant)
        self.result = TryResult(Work(meter=meter))

    def run(self, login: Login | None, stop: threading.Event) -> None:
        """Fills `result`. Raises ServiceError or CredentialError if it cannot get that far."""
        resources, task, result, seconds = self._resources, self._task, self.result, self._seconds()
        image = resources.workspaces.image(task)
        result.image = image.id
        equipment = equip(
            self._on_task.settings, login, seconds, resources.sandbox, resources.networks
        )
        with open_task_box(resources, task, self._variant, image, seconds, equipment) as opened:
            laid = resources.workspaces.start(task, self._variant, image, opened.box).under_test
            contents = opened.start.contents
            result.under_test = {path: contents[path] for path in laid if path in contents}
            for step in task.steps:
                self._work(opened, step, equipment, stop)
                result.failure = result.work.failure
                if result.failure or not grade_step(opened, step, result):
                    break

    def replay(self, patch: bytes, *, shell: bool) -> None:
        """Put a saved patch in the agent's place, then grade it or hand over the terminal."""
        resources, task, last = self._resources, self._task, self._task.steps[-1]
        image, seconds = (
            resources.workspaces.image(task),
            SHELL_SECONDS if shell else self._seconds(),
        )
        with open_task_box(resources, task, self._variant, image, seconds) as opened:
            for step in task.steps:
                files = dict(step.files or ())
                opened.add_to_start(files)
                lay(opened.box, files, user=step.user)
            edits = apply_patch(opened.start, patch, resources.workspaces.scratch)
            lay(opened.box, edits, user=last.user)
            if shell:
                opened.box.shell(last.user)
            else:
                grade_step(opened, last, self.result)

    def _work(
        self, opened: TaskBox, step: Step, equipment: Equipment, stop: threading.Event
    ) -> None:
        box, variant, env = opened.box, self._on_task, dict(self._on_task.env)
        opened.kind.begin_step(opened, step)
        settings = with_mocks(variant.settings, self._task.session.mocks, box, step.user)
        if self._task.skills_dir and equipment.tools:
            skills = {**_skills_in(box, self._task.skills_dir), **settings.skills}
            settings = replace(settings, skills=skills)
        if settings.agent == "oracle" and step.solution:
            folder = opened.kind.solution_folder(box)
            lay(box, harbor.executable(step.solution.files), under=folder, remove=[folder])
            settings = replace(settings, command=step.solution.command)
            env |= {"FAIRTRIAL_SOLUTION": folder, **step.solution.env}
        home = opened.home(step.user)
        if equipment.tools and f"{home}/".startswith(f"{box.workdir}/"):
            home = scratch_home(box, step.user)  # The CLI's own files are not the agent's work.
        opened.connect(step.access)
        how = Invocation(
            settings,
            equipment,
            home,
            self._resources.prices,
            env,
            step.user,
            opened.kind.runs_servers,
            stop,
            _workspace_files(opened, step, settings),
        )
        work_on(step, variant, partial(invoke, box, how), self.result.work)

    def _seconds(self) -> float:
        return shell_seconds(self._task) + sum(
            (step.seconds + longest_wait(step.seconds)) * iterations_of(self._variant)
            + (2 * step.check.seconds if step.check else 0)
            for step in self._task.steps
        )


def _workspace_files(opened: TaskBox, step: Step, settings: Settings) -> Files:
    """Return the starting files that are at hand, and any command that the prompt may name."""
    start = opened.start
    if start.small or not step.prompt.lstrip().startswith("/"):
        return start.contents
    folders = tuple(f"{name}/" for name in find(settings.agent).reads)
    own = [path for path in start.signatures or () if path.startswith(folders)]
    return {**start.originals(own), **start.contents}


def _skills_in(box: Box, folder: str) -> dict[str, Files]:
    skills: dict[str, dict[str, File]] = {}
    for path, file in read_under(box, folder):
        name, _, rest = path.partition("/")
        if rest and file:
            skills.setdefault(name, {})[rest] = file
    return {name: files for name, files in skills.items() if "SKILL.md" in files}
