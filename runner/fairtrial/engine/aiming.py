"""Points a comparison's trials at what changed, and drops those that it cannot affect."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from fairtrial.engine.changed_lines import ChangedLines
from fairtrial.engine.changed_skills import ChangedSkills, Results
from fairtrial.engine.describing import skill_digests
from fairtrial.engine.planning import Plan
from fairtrial.guards.text import first_few
from fairtrial.records.change import Aim
from fairtrial.records.history import PastResult, PastRun
from fairtrial.records.metrics import RULES
from fairtrial.records.trial import Trial
from fairtrial.records.verdict import Gate
from fairtrial.verdict.design import Cell
from fairtrial.verdict.skill_use import still_applies
from fairtrial.verdict.unmet import unused_skill


def aim(plan: Plan, past: Sequence[PastRun], begun: Iterable[Trial] = ()) -> None:
    """Give a plan its aims, and take out the cells that a change to skills cannot affect.

    A cell with `begun` trials of this very head stays, so that newer history loses no result.
    """
    kept = {(t.task, t.variant, t.fingerprint) for t in begun if t.arm == "head"}
    for name, base in plan.suite.variants.get("base", {}).items():
        head = plan.suite.variants["head"].get(name)
        cells = [cell for cell in plan.cells if cell.variant == name and cell.paired]
        if not (head and cells):
            continue
        tasks = [plan.tasks[cell.task] for cell in cells]
        lines = ChangedLines(base, head, tasks)
        skills = ChangedSkills(base, head, tasks, _results_by_task(plan, name, past))
        aims, notices = _gated([*lines.aims(), *skills.aims()], plan.suite.gate)
        notices += [*lines.notices(), *skills.notices()]
        plan.notices += [each for each in notices if each not in plan.notices]
        plan.uncovered += [hunk for hunk in lines.uncovered() if hunk not in plan.uncovered]
        plan.aims += aims

        spared = skills.unaffected_tasks()
        spared -= {c.task for c in cells if (c.task, name, c.fingerprints["head"]) in kept}
        outdated = sorted(skills.outdated_rules())
        one_armed = skills.prompts_of_new_skills()
        plan.cells = [
            _fitted(cell, outdated, cell.task in one_armed) if cell.variant == name else cell
            for cell in plan.cells
            if cell.variant != name or cell.task not in spared
        ]
        if len(spared) == len(tasks):
            plan.untested += [unused_skill(each) for each in aims if each.skills]


def _fitted(cell: Cell, outdated_rules: Sequence[str], head_only: bool) -> Cell:
    """Return a cell whose outdated rules fail nothing, perhaps without its base."""
    cell = replace(cell, new_rules=[*cell.new_rules, *outdated_rules])
    if not head_only:
        return cell
    return replace(
        cell,
        fingerprints={"head": cell.fingerprints["head"]},
        variant_fingerprints={"head": cell.variant_fingerprints["head"]},
    )


def as_the_base_has_them(plan: Plan, past: Sequence[PastRun]) -> list[PastRun]:
    """Credit the base with the results of variants that differ from it only in unused bodies."""
    bases = plan.suite.variants.get("base", {})
    shapes = {name: (each.outline.fingerprint, skill_digests(each)) for name, each in bases.items()}

    def credited(result: PastResult) -> PastResult:
        if not still_applies(result, *shapes.get(result.variant, ("", {}))):
            return result
        return result.model_copy(update={"variant_fingerprint": bases[result.variant].fingerprint})

    return [run.model_copy(update={"results": list(map(credited, run.results))}) for run in past]


def _gated(aims: list[Aim], gate: Gate) -> tuple[list[Aim], list[str]]:
    """Take the rules out of the aims if the gate does not look at them, with a notice."""
    rules = sorted({rule for each in aims for rule in each.rules})
    if RULES in gate.metrics or not rules:
        return aims, []
    notice = (
        f"The change touches {first_few(rules)}, but `gate.metrics` leaves out `rules`, so no "
        "rule can fail the check."
    )
    others = [each.model_copy(update={"rules": []}) for each in aims if each.kind != "lines"]
    return others, [notice]


def _results_by_task(plan: Plan, variant: str, past: Sequence[PastRun]) -> Results:
    found = defaultdict(list)
    for result in (result for run in past for result in run.results):
        task = plan.tasks.get(result.task)
        if task and result.variant == variant and result.task_fingerprint == task.definition:
            found[task.name].append(result)
    return found
