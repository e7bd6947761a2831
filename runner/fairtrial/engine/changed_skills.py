"""The skills that a pull request changed, and the tasks that can meet them."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from fairtrial.config.setup.places import is_within
from fairtrial.config.suite import Task, Variant
from fairtrial.records.change import Aim
from fairtrial.records.history import PastResult
from fairtrial.records.parts import skill_stem
from fairtrial.verdict.skill_use import does_without, has_used

Results = Mapping[str, Sequence[PastResult]]
"""A variant's earlier results, by task."""
Kind = Literal["added", "removed", "header", "body"]

MOST_RIVAL_PROMPTS = 4
"""Of other skills' trigger prompts, those tried against a new description."""
_WHY: dict[Kind, str] = {
    "added": "The skill is new.",
    "removed": "The skill is removed.",
    "header": "The skill's description or other front matter changed.",
    "body": "The skill's body changed.",
}


@dataclass
class ChangedSkills:
    base: Variant
    head: Variant
    tasks: Sequence[Task]
    results: Results

    def aims(self) -> Iterator[Aim]:
        """Yield an aim for each changed skill, and one for a changed file that skills share."""
        for what, names in self._by_place().items():
            kind = self._kinds[names[0]]
            tasks = [task for task in self.tasks if any(self._meets(task, n) for n in names)]
            # Nothing can use a removed skill, and with history the base may not run.
            is_shown = kind == "removed" and any(self._has_used(task, names) for task in tasks)
            yield Aim(
                variant=self.head.name,
                what=what,
                why=_WHY[kind],
                rules=sorted({r for task in self.tasks for r in self._rules_on(task, names)}),
                tasks=[task.name for task in tasks if not task.is_trigger],
                skills=[] if is_shown else names,
            )

    def unaffected_tasks(self) -> set[str]:
        """Return the tasks that need not run, if nothing but skills changed."""
        before, after = self.base.outline, self.head.outline
        if not (self._kinds and after.frame and before.frame == after.frame):
            return set()
        rivals = self._rival_prompts()
        return {
            task.name
            for task in self.tasks
            if not ((task.new and not task.skill) or task.name in rivals or self._may_meet(task))
        }

    @cached_property
    def _kinds(self) -> dict[str, Kind]:
        """How each changed skill changed."""
        before, after = self.base.outline.skills, self.head.outline.skills
        kinds: dict[str, Kind] = {}
        for name in sorted({*before, *after}):
            if name not in before or name not in after:
                kinds[name] = "added" if name in after else "removed"
            elif before[name].header != after[name].header:
                kinds[name] = "header"
            elif before[name].digest != after[name].digest:
                kinds[name] = "body"
        return kinds

    def _by_place(self) -> dict[str, list[str]]:
        """Group the changed skills by their folder, or else by the file outside it that changed."""
        places: dict[str, list[str]] = {}
        for name, kind in self._kinds.items():
            arms = [s for v in (self.base, self.head) if (s := v.outline.skills.get(name))]
            paths = sorted({path for skill in arms for path in skill.paths})
            changed = [p for p in paths if self.base.files.get(p) != self.head.files.get(p)]
            folder = arms[-1].folder
            is_own = not folder or any(is_within(path, {folder}) for path in changed)
            place = changed[0] if changed and kind == "body" and not is_own else folder or name
            places.setdefault(place, []).append(name)
        return places

    def _rules_on(self, task: Task, names: Collection[str]) -> list[str]:
        """Return a task's rules on these skills. A body cannot change whether one is chosen."""
        stems = {skill_stem(name) for name in names if self._kinds[name] != "body"}
        return [r.name for r in task.rules if not stems.isdisjoint(map(skill_stem, r.skills))]

    def _meets(self, task: Task, name: str) -> bool:
        """Return whether a task is the skill's own, or has used it."""
        if task.is_trigger and self._kinds[name] == "body":
            return False
        return self._is_own(task, name) or self._has_used(task, [name])

    def _is_own(self, task: Task, name: str) -> bool:
        """Return whether a task is an eval of the skill, or of a whole plugin that holds it."""
        if task.skill_names or task.skill_folder is None:
            return skill_stem(name) in map(skill_stem, (task.skill or "", *task.skill_names))
        skill = self.head.outline.skills.get(name) or self.base.outline.skills[name]
        return is_within(skill.folder, {task.skill_folder})

    def _has_used(self, task: Task, names: Collection[str]) -> bool:
        return has_used(self.results.get(task.name, ()), names)

    def _may_meet(self, task: Task) -> bool:
        """Return whether a task may be affected. Another skill's eval must show that it is."""
        if self._rules_on(task, self._kinds) or any(self._meets(task, n) for n in self._kinds):
            return True
        if task.skill:
            return False
        outline = self.head.outline.fingerprint
        if outline != self.base.outline.fingerprint:
            return True
        return not does_without(self.results.get(task.name, ()), self._kinds, outline)

    def _rival_prompts(self) -> set[str]:
        """Return the other skills' trigger prompts that a new description is likeliest to take."""
        offered = [name for name, kind in self._kinds.items() if kind in ("added", "header")]
        rivals: set[str] = set()
        for name in offered:
            words = _words(self.head.outline.skills[name].header)
            others = [t for t in self.tasks if _wants_a_skill(t) and not self._meets(t, name)]
            overlap = {t.name: len(words & _words(t.steps[0].prompt)) for t in others}
            rivals.update(sorted(overlap, key=overlap.__getitem__)[-MOST_RIVAL_PROMPTS:])
        return rivals


def _wants_a_skill(task: Task) -> bool:
    """Return whether a task is a trigger prompt that another skill could take."""
    own = (rule.definition for rule in task.rules if rule.name.startswith("trigger:"))
    return task.is_trigger and not any(each and each.forbid.skills for each in own)


def _words(text: str) -> set[str]:
    """Return the stems of a text's longer words, roughly."""
    return {word[:5] for word in re.findall(r"\w{3,}", text.lower())}
