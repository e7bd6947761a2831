"""Points a comparison's trials at what changed, and drops those that it cannot affect."""

from collections import defaultdict
from collections.abc import Sequence

from fairtrial.engine.changed_lines import ChangedLines
from fairtrial.engine.changed_skills import ChangedSkills, Results
from fairtrial.engine.describing import skill_digests
from fairtrial.engine.planning import Plan
from fairtrial.records.history import PastResult, PastRun
from fairtrial.verdict.unmet import unused_skill


def aim(plan: Plan, past: Sequence[PastRun]) -> None:
    """Give a plan its aims, and take out the cells that a change to skills cannot affect."""
    for name, base in plan.suite.variants.get("base", {}).items():
        head = plan.suite.variants["head"].get(name)
        tasks = [plan.tasks[c.task] for c in plan.cells if c.variant == name and c.paired]
        if not (head and tasks):
            continue
        lines = ChangedLines(base, head, tasks)
        skills = ChangedSkills(base, head, tasks, _results_by_task(plan, name, past))
        aims = [*lines.aims(), *skills.aims()]
        plan.uncovered += [hunk for hunk in lines.uncovered() if hunk not in plan.uncovered]
        plan.notices += [each for each in lines.notices() if each not in plan.notices]
        spared = skills.unaffected_tasks()
        plan.cells = [c for c in plan.cells if c.variant != name or c.task not in spared]
        if len(spared) == len(tasks):
            plan.untested += [unused_skill(each) for each in aims if each.skills]
        plan.aims += aims


def as_the_base_has_them(plan: Plan, past: Sequence[PastRun]) -> list[PastRun]:
    """Credit the base with the results of variants that differ from it only in unused bodies."""
    bases = plan.suite.variants.get("base", {})
    shapes = {name: (each.outline.fingerprint, skill_digests(each)) for name, each in bases.items()}

    def credited(result: PastResult) -> PastResult:
        outline, digests = shapes.get(result.variant, ("", {}))
        if not outline or result.outline != outline or result.skills_used is None:
            return result
        if not result.skills_used.items() <= digests.items():
            return result
        return result.model_copy(update={"variant_fingerprint": bases[result.variant].fingerprint})

    return [run.model_copy(update={"results": list(map(credited, run.results))}) for run in past]


def _results_by_task(plan: Plan, variant: str, past: Sequence[PastRun]) -> Results:
    found = defaultdict(list)
    for result in (result for run in past for result in run.results):
        task = plan.tasks.get(result.task)
        if task and result.variant == variant and result.task_fingerprint == task.definition:
            found[task.name].append(result)
    return found
