"""A NASDE project: nasde.toml with its tasks, variants, judge and prices."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TypeVar

from fairtrial.agents.base import Settings
from fairtrial.agents.prices import Price
from fairtrial.config.suite import JudgeSetup, Task, Variant
from fairtrial.errors import ConfigError
from fairtrial.files import fingerprint
from fairtrial.formats.harbor.folder import Context, Folder
from fairtrial.formats.harbor.task import load_task
from fairtrial.formats.nasde.plugin import skills_in, without_clutter
from fairtrial.formats.nasde.prices import PRICING_FILE, load_prices
from fairtrial.formats.nasde.schema import EvaluationTable, ProjectFile
from fairtrial.formats.nasde.task import PROJECT_FILE
from fairtrial.formats.nasde.variant import VARIANT_FILE, load_variant
from fairtrial.repo.trees import Tree

CLAUDE_JUDGE = "claude-opus-5-5"

Loaded = TypeVar("Loaded")


@dataclass(frozen=True)
class Project:
    """A loaded project. Its variants and judge are as written: flags may yet change them."""

    name: str
    tasks: list[Task]
    broken: dict[str, ConfigError]
    variants: dict[str, Variant]
    broken_variants: dict[str, ConfigError]
    default_variant: str
    judge: JudgeSetup | None
    prices: dict[str, Price]


def load_project(tree: Tree, folder: str, context: Context) -> Project:
    """Load a project. A task or variant that cannot be loaded is kept with its error."""
    project = Folder(tree, folder, context)
    spec = project.load(PROJECT_FILE, ProjectFile)
    if spec.defaults.harbor_env not in (None, "", "docker"):
        context.warn(
            project.of(PROJECT_FILE), "`defaults.harbor_env` is ignored: trials run in Docker."
        )
    if project.has(".env"):
        context.warn(project.of(".env"), "it is not read, so export the variables that you need.")
    tasks, broken = _load_each(
        _members(project, "tasks", "task.toml"), lambda each: load_task(tree, each.path, context)
    )
    variants, broken_variants = _load_each(
        _members(project, "variants", VARIANT_FILE), lambda each: load_variant(each, project)
    )
    judged = any(task.guidance.judged for task in tasks)
    return Project(
        name=spec.reporting.project_name or spec.project.name or project.name,
        tasks=tasks,
        broken=broken,
        variants={variant.name: variant for variant in variants},
        broken_variants=broken_variants,
        default_variant=spec.defaults.variant,
        judge=_judge(spec.evaluation, project) if judged else None,
        prices=load_prices(project) if project.has(PRICING_FILE) else {},
    )


def _members(project: Folder, kind: str, marker: str) -> list[Folder]:
    """List the folders of the project's tasks or variants that hold the file `marker`."""
    parent = project / ".nasde" / kind
    if not parent.has():
        parent = project / kind
    members = []
    for each in parent.children():
        if each.has(marker):
            members.append(each)
        else:
            project.context.warn(each.path, f"it has no {marker}, and is left out.")
    return members


def _load_each(
    folders: Iterable[Folder], load: Callable[[Folder], Loaded]
) -> tuple[list[Loaded], dict[str, ConfigError]]:
    loaded, broken = [], {}
    for folder in folders:
        try:
            loaded.append(load(folder))
        except ConfigError as error:
            broken[folder.name] = error
    return loaded, broken


def _judge(table: EvaluationTable, project: Folder) -> JudgeSetup:
    settings = Settings(agent=table.backend, model=table.model)
    if table.backend == "claude":
        settings = replace(
            settings,
            model=table.model or CLAUDE_JUDGE,
            system_prompt=_briefing(table, project) or None,
            max_turns=table.max_turns,
        )
    for key in ("allowed_tools", "mcp_config"):
        if getattr(table, key):
            project.context.warn(
                project.of(PROJECT_FILE),
                f"`evaluation.{key}` is ignored: a judge only reads files.",
            )
    return JudgeSetup(
        settings=settings,
        fingerprint=fingerprint(settings.system_prompt, settings.max_turns, table.eval_repetitions),
        repeats=table.eval_repetitions,
    )


def _briefing(table: EvaluationTable, project: Folder) -> str:
    """Return the judge's system prompt, with the text of its skills.

    A judge loads no skills, lest it load the agent's. So it is given the text of its own.
    """
    skills = skills_in(project / table.skills_dir) if table.skills_dir else ()
    texts = [
        file.text
        for skill in skills
        for path, file in without_clutter(skill)
        if path.endswith(".md")
    ]
    return "\n\n".join(filter(None, [table.append_system_prompt, *texts]))
