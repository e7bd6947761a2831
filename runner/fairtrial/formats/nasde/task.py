"""What NASDE adds to a Harbor task: a source, a plugin, and what its judge is told."""

import hashlib
import json
import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, field

from fairtrial.agents.base import McpServer
from fairtrial.config.suite import Environment
from fairtrial.files import Files
from fairtrial.formats.harbor.files import runnable
from fairtrial.formats.harbor.folder import Folder
from fairtrial.formats.harbor.tables import parse, validate
from fairtrial.formats.nasde.image import with_source_and_plugin
from fairtrial.formats.nasde.plugin import load_plugin
from fairtrial.formats.nasde.schema import DimensionsFile, DockerTable, ProjectFile, TaskExtras
from fairtrial.records.judgement import Dimension, Guidance

PROJECT_FILE = "nasde.toml"
_DIMENSIONS = "assessment_dimensions.json"


@dataclass(frozen=True)
class Extras:
    guidance: Guidance
    precheck: bytes | None
    environment: Environment | None
    """None when the task's image is Harbor's business alone."""
    recipe: str | None
    """A fingerprint of that environment's build context, without the source."""
    skills: Mapping[str, Files] = field(default_factory=dict)
    servers: tuple[McpServer, ...] = ()


def load_extras(
    task: Folder, table: TaskExtras, environment: Environment, image: str | None
) -> Extras:
    """Load what NASDE adds to a task. `image` is the task's prebuilt image, if it has one."""
    project = _project_of(task)
    plugin = load_plugin(task, table.plugin) if table.plugin.path else None
    built, recipe = None, None
    if plugin or (table.source.git and not image):
        docker = _docker_table(task, table, project)
        built, recipe = with_source_and_plugin(
            environment, task, project, table.source, docker, plugin, image
        )
    precheck = task.tree.read(task.of("precheck.sh"))
    return Extras(
        guidance=_guidance(task, project),
        precheck=runnable(precheck.data) if precheck else None,
        environment=built,
        recipe=recipe,
        skills=plugin.skills if plugin else {},
        servers=plugin.servers if plugin else (),
    )


def dimensions_fingerprint(document: object) -> str:
    """Return NASDE's fingerprint of a parsed dimensions file."""
    return hashlib.sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()[:12]


def _docker_table(task: Folder, table: TaskExtras, project: Folder | None) -> DockerTable:
    """Return the project's Docker settings, or the task's own if it is in no project."""
    if project is None:
        return table.docker or DockerTable()
    docker = project.load(PROJECT_FILE, ProjectFile).docker
    if table.docker:
        task.context.warn(
            task.of("task.toml"), f"as in NASDE, {PROJECT_FILE} overrides [nasde.docker]."
        )
    return docker


def _above(folder: Folder, levels: int) -> Folder:
    path = folder.path
    for _ in range(levels):
        path = posixpath.dirname(path)
    return Folder(folder.tree, path, folder.context)


def _project_of(task: Folder) -> Folder | None:
    """Return the project in whose tasks/ or .nasde/tasks/ a task lies, if there is one."""
    above = _above(task, 2)
    project = _above(above, 1) if above.name == ".nasde" else above
    return project if project.has(PROJECT_FILE) else None


def _guidance(task: Folder, project: Folder | None) -> Guidance:
    """Read what the judge is told of a task, with the nearest file of dimensions."""
    criteria = task.text("assessment_criteria.md")
    guidance = Guidance(
        criteria=criteria or "",
        ground_truth=task.text("ground_truth_decisions.json") or "",
        judged=criteria is not None or project is None,
    )
    for folder in (task, _above(task, 2), project):
        if folder and (file := folder.tree.read(path := folder.of(_DIMENSIONS))):
            document = parse(file.data, path)
            guidance.nasde_fingerprint = dimensions_fingerprint(document)
            # NASDE divides the sum of the scores by the sum of the maxima.
            guidance.dimensions = [
                Dimension(
                    name=each.name,
                    title=each.title,
                    description=each.description,
                    max=each.max_score,
                    weight=each.max_score,
                )
                for each in validate(DimensionsFile, document, path).dimensions
            ]
            break
    return guidance
