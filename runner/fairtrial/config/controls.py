"""For "does this skill help?": a control beside each variant, which lacks each eval's own skill."""

import re
from dataclasses import replace

from fairtrial.config.overlay import overlay, set_overlay
from fairtrial.config.patterns import exactly, relative
from fairtrial.config.setup.places import is_within
from fairtrial.config.suite import Overlay, Suite, Task, Variant
from fairtrial.errors import ConfigError
from fairtrial.files import fingerprint
from fairtrial.records.parts import skill_stem


def with_controls(suite: Suite) -> Suite:
    """Return a sweep of the skills' evals, by each variant that has them and by its control."""
    variants: dict[str, Variant] = {}
    for name, variant in suite.variants["head"].items():
        tasks = tuple(
            task.name
            for task in suite.tasks
            if _own_skills(variant, task) and not task.is_trigger and _is_graded(task)
            if variant.tasks is None or task.name in variant.tasks
        )
        if tasks:
            variants[name] = replace(variant, tasks=tasks)
            control = f"{name}-without-skill"
            mark = fingerprint(variant.fingerprint, "control")
            variants[control] = replace(
                variants[name], name=control, fingerprint=mark, control_for=name
            )
    if not variants:
        raise ConfigError(
            "No variant has a skill with evals that can be graded, so there is no gain to measure.",
            "List the evals under `tasks`, and the skills under a variant's `skills` or `plugins`. "
            "Assertions need a judge.",
        )
    used = {task for variant in variants.values() for task in variant.tasks or ()}
    tasks_run = [task for task in suite.tasks if task.name in used]
    reference = list(variants)[1] if len(variants) == 2 else None
    return replace(suite, tasks=tasks_run, variants={"head": variants}, reference=reference)


def _is_graded(task: Task) -> bool:
    """With no judge, an eval may be left with nothing that gives a reward."""
    return any(rule.weight for rule in task.rules)


def _own_skills(variant: Variant, task: Task) -> list[str]:
    """Return the variant's names for the skill that a task is an eval of, or for its plugin's."""
    if task.skill_names:
        known = {*variant.skills, *variant.outline.skills}
        return [name for name in task.skill_names if name in known][:1]
    skills = variant.outline.skills if task.skill_folder is not None else {}
    return [n for n, each in skills.items() if is_within(each.folder, {task.skill_folder or ""})]


def as_run_on(task: Task, variant: Variant) -> Variant:
    """Return a variant as it is, or a control without the task's skill or plugin."""
    if not variant.control_for:
        return variant
    names, settings = _own_skills(variant, task), variant.settings
    folder = task.skill_folder or ""
    plugins = dict(settings.plugins)
    for plugin in {name.partition(":")[0] for name in names} & plugins.keys():
        homes = (each for each, kind in variant.layout.packages.items() if kind == "plugin")
        inner = min((p for home in homes if (p := relative(folder, home)) is not None), key=len)
        plugins[plugin] = {p: f for p, f in plugins[plugin].items() if not is_within(p, {inner})}
    lacking = replace(
        variant,
        skills=tuple(name for name in variant.skills if name not in names),
        settings=replace(
            settings,
            skills={name: each for name, each in settings.skills.items() if name not in names},
            plugins={name: files for name, files in plugins.items() if files},
        ),
    )
    # A project's own skill lies in the workspace, perhaps once for each agent.
    stems = "|".join(re.escape(skill_stem(name)) for name in names)
    is_its = re.compile(rf"(^|/)skills/({stems})(/|$)").search
    whole = overlay(variant, task)
    removed = whole.removed.union(filter(is_its, task.paths))
    files = {path: file for path, file in whole.files.items() if not is_its(path)}
    mark = fingerprint(whole.fingerprint, names)
    rest = Overlay(files, exactly(sorted(removed)), mark, removed, whole.guides)
    set_overlay(lacking, task, rest)
    return lacking
