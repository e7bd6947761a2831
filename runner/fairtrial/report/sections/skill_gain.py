"""Whether each skill helps on its own evals, and at how many more tokens."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean

from fairtrial.guards.text import counted
from fairtrial.records.parts import skill_stem
from fairtrial.report.across import Pair
from fairtrial.report.document import Block, Code, Paragraph, Section, Strong, Table, Text
from fairtrial.report.results import Results
from fairtrial.report.samples import Sample
from fairtrial.verdict.across import Across

MOST_ROWS = 30


@dataclass(frozen=True)
class Gain:
    skill: str
    label: str
    pairs: list[Pair]
    """Each eval without the skill and with it."""

    def changes(self, metric: str) -> list[float]:
        changes = (after.change_from(before, metric) for before, after in self.pairs)
        return [change for change in changes if change is not None]


def gains(results: Results) -> list[Gain]:
    """Return the skills that this run tried with and without, the harmful first, then the best."""
    pairs: dict[tuple[str, str], list[Pair]] = defaultdict(list)
    for skill, before, after in _with_and_without(results):
        if before.reward or after.reward or any(trial.rule_weights for trial in after.trials):
            pairs[skill, after.label].append((before, after))
    found = [Gain(skill, label, each) for (skill, label), each in pairs.items()]
    return sorted(found, key=_rank)


def _rank(gain: Gain) -> tuple[bool, float]:
    """A long table is cut at its end, which must not hide a harm."""
    mean = fmean(gain.changes("reward") or [0])
    return mean >= 0, -abs(mean)


def _with_and_without(results: Results) -> Iterator[tuple[str, Sample, Sample]]:
    skills = {task.name: task.skill for task in results.run.tasks}
    controls = {each.control_for: each.name for each in results.run.variants if each.control_for}
    for (task, label, arm), sample in results.samples.items():
        skill, variant = skills.get(task), sample.variant
        if not skill or arm != "head":
            continue
        absent = Sample(task, variant, label)
        if variant in controls:
            yield skill, results.samples.get((task, controls[variant], "head"), absent), sample
        elif _is_added(results, variant, skill):
            yield skill, results.samples.get((task, label, "base"), absent), sample


def _is_added(results: Results, variant: str, skill: str) -> bool:
    base, head = results.variants.get((variant, "base")), results.definition(variant)
    return base is not None and _is_among(skill, head.skills) and not _is_among(skill, base.skills)


def _is_among(skill: str, names: list[str]) -> bool:
    """Return whether a skill is named, or any skill of a plugin that has this name."""
    return any(
        skill_stem(each) == skill_stem(skill) or each.startswith(f"{skill}:") for each in names
    )


def skill_gain(results: Results) -> Section:
    """Return a row for each skill that is new, or that the run was asked to try both ways."""
    found = gains(results)
    if not found:
        return Section("skill_gain", [])
    several = len({gain.label for gain in found}) > 1
    rows = [_row(gain, several, len(found), results.run.gate.min_drop) for gain in found]
    question = "this skill" if len({gain.skill for gain in found}) == 1 else "each skill"
    note = (
        "Each eval ran with the skill and without it. The gain is in the share of its assertions "
        "passed, and the tokens are for one trial; both are means over the evals."
    )
    blocks: list[Block] = [
        Paragraph(Strong(f"Does {question} help?")),
        Table.of(rows, MOST_ROWS),
        Paragraph(note, small=True),
    ]
    return Section("skill_gain", blocks)


def _row(gain: Gain, with_variant: bool, questions: int, min_drop: float) -> dict[str, Text]:
    changes, tokens = gain.changes("reward"), gain.changes("tokens")
    trials = [trial for _, after in gain.pairs for trial in after.scored]
    used = sum(_is_among(gain.skill, trial.skills.used) for trial in trials)
    across = Across.of(changes)
    return {
        "Skill": Code(gain.skill),
        "Variant": Code(gain.label) if with_variant else "",
        "Helps?": _answer(gain, across.is_clear(questions), min_drop),
        "Gain": f"{_signed(100 * fmean(changes))} points" if changes else "–",
        "Better on": f"{across.higher:,} of {counted(len(changes), 'eval')}" if changes else "–",
        "Worse on": f"{across.lower:,}" if across.lower else "",
        "Used in": f"{used:,} of {counted(len(trials), 'trial')}",
        "Added tokens": _signed(fmean(tokens)) if tokens else "unknown",
    }


def _answer(gain: Gain, is_clear: bool, min_drop: float) -> str:
    changes = gain.changes("reward")
    if not changes:
        return "Cannot tell: no eval has both results"
    with_skill, without = ([t for pair in gain.pairs for t in pair[n].scored] for n in (1, 0))
    if any(all(trial.crashed for trial in side) for side in (with_skill, without)):
        return "Cannot tell: the agent crashed"
    mean, across = fmean(changes), Across.of(changes)
    if is_clear:
        return "Yes" if across.higher > across.lower else "No, it harms"
    if abs(mean) < min_drop / 2:
        return "No difference seen"
    return f"Looks {'better' if mean > 0 else 'worse'}, not confirmed"


def _signed(number: float) -> str:
    return f"{round(number):+,}".replace("-", "−") if round(number) else "0"
