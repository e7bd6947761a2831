"""What to do about it."""

from collections import Counter, defaultdict

from fairtrial.advice.cells import uses
from fairtrial.advice.explain import unused_skills
from fairtrial.advice.recommendations import Recommendation, recommend
from fairtrial.records.run import Run
from fairtrial.report.document import (
    Block,
    Bullets,
    Code,
    Paragraph,
    Section,
    Strong,
    Table,
    Text,
    names,
)


def recommendations(run: Run) -> Section:
    found = recommend(run)
    blocks: list[Block] = [Bullets([_advice(each) for each in found], limit=12)] if found else []
    blocks += [*_failure_modes(run), *_skills(run)]
    if unused := unused_skills(run):
        blocks.append(Paragraph(["Skills that no task used: ", names(unused, most=20), "."]))
    title = f"Recommendations ({len(found)})" if found else "How the agents worked"
    return Section("recommendations", blocks, fold=title)


def _advice(each: Recommendation) -> Text:
    effects = [x.finding[0].lower() + x.finding[1:].rstrip(".") for x in each.effects[:5]]
    return [
        Strong(f"{each.priority.capitalize()}, {each.category}:"),
        f" {each.finding.rstrip('.')} (",
        names(each.variants),
        f"). {each.evidence} ",
        Strong("Fix:"),
        f" {each.fix}",
        " The same trials also show: " + "; ".join(effects) + "." if effects else "",
        " To check the fix, run pytest on ",
        names((f"evals/{x.candidate}" for x in (each, *each.effects)), most=6),
        ".",
    ]


def _skills(run: Run) -> list[Block]:
    """A skill can be installed and never loaded, or loaded and never chosen."""
    groups = defaultdict(list)
    for trial in run.trials:
        for name in trial.skills.installed if trial.status == "scored" else ():
            groups[name, trial.variant, trial.arm].append(trial)
    rows: list[dict[str, Text]] = []
    for (name, variant, arm), seen in sorted(groups.items()):
        known = [each.skills.loaded for each in seen if each.skills.loaded is not None]
        rows.append(
            {
                "Skill": Code(name),
                "Variant": Code(variant),
                "Arm": arm if run.kind == "comparison" else "",
                "Trials with it installed": str(len(seen)),
                "Loaded": str(sum(name in each for each in known)) if known else "unknown",
                "Used": str(uses(seen, name)),
            }
        )
    return [Table.of(rows, limit=24)] if rows else []


def _failure_modes(run: Run) -> list[Block]:
    totals = Counter((t.variant, t.arm) for t in run.trials if t.status == "scored")
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for trial in run.trials:
        for mode in trial.failure_modes if trial.status == "scored" else ():
            counts[trial.variant, mode][trial.arm] += 1
    rows: list[dict[str, Text]] = []
    for (variant, mode), seen in sorted(counts.items()):
        base, head = totals[variant, "base"], totals[variant, "head"]
        rows.append(
            {
                "Failure mode": mode,
                "Variant": Code(variant),
                "Before": f"{seen['base']} of {base}" if base else "",
                "After" if run.kind == "comparison" else "Trials": f"{seen['head']} of {head}",
            }
        )
    return [Table.of(rows, limit=24)] if rows else []
