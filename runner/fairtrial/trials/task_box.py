"""An open box that holds a task's starting workspace, with one variant's files in it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from fairtrial.config.suite import Access, Task, Variant
from fairtrial.files import Files
from fairtrial.sandbox.base import Box, Image, Network
from fairtrial.trials import harbor
from fairtrial.trials.boxes import Resources
from fairtrial.trials.invocation import Equipment
from fairtrial.trials.kinds import TaskKind, kind_of
from fairtrial.trials.snapshot import Snapshot
from fairtrial.trials.workspaces import lay


@dataclass
class TaskBox:
    resources: Resources
    task: Task
    variant: Variant
    image: Image
    equipment: Equipment | None
    box: Box
    network: Network
    start: Snapshot
    """The workspace without the agent's work."""
    tests: Snapshot | None
    """What the image holds in Harbor's tests folder. None for an inline task."""

    @property
    def kind(self) -> TaskKind:
        return kind_of(self.task)

    @property
    def is_harbor(self) -> bool:
        return self.task.format == "harbor"

    def add_to_start(self, files: Files) -> None:
        """Files that a step brings are not the agent's work."""
        self.start = self.start.overlaid(files)

    def home(self, user: str | None) -> str:
        return self.resources.workspaces.home(self.image, self.box, user)

    def connect(self, access: Access | None) -> None:
        network = self.resources.network(self.equipment, access or self.task.environment.access)
        if network != self.network:
            self.box.connect(network)
            self.network = network


@contextmanager
def open_task_box(
    resources: Resources,
    task: Task,
    variant: Variant,
    image: Image,
    seconds: float,
    equipment: Equipment | None = None,
) -> Iterator[TaskBox]:
    environment, kind = task.environment, kind_of(task)
    checks = [step.check.access for step in task.steps if step.check]
    phases = [None, *(step.access for step in task.steps), *checks]
    networks = [resources.network(equipment, access or environment.access) for access in phases]
    with resources.open(
        environment, image, seconds, networks, equipment, harbor=kind.runs_servers
    ) as box:
        start = resources.workspaces.start(task, variant, image, box)
        tests = kind.furnish(box, image, resources.workspaces)
        lay(box, start.files, remove=start.removed, user=task.steps[0].user)
        harbor.wait_until_healthy(box, environment.healthcheck)
        yield TaskBox(
            resources, task, variant, image, equipment, box, networks[0], start.snapshot, tests
        )
