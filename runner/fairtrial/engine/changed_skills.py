"""The skills that a pull request changed, and the tasks that can meet them."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

from fairtrial.agents.installed import MANIFEST
from fairtrial.agents.pointers import FRONT_MATTER
from fairtrial.config.setup.places import is_within
from fairtrial.config.suite import Task, Variant
from fairtrial.engine.describing import skill_digests
from fairtrial.files import fingerprint
from fairtrial.guards.text import first_few
from fairtrial.records.change import Aim, Kind
from fairtrial.records.history import PastResult
from fairtrial.records.parts import skill_stem
from fairtrial.records.rules import TRIGGER
from fairtrial.repo.trees import join
from fairtrial.verdict.skill_use import does_without, has_used

Results = Mapping[str, Sequence[PastResult]]
"""A variant's earlier results, by task."""

MOST_RIVAL_PROMPTS = 4
"""Of other skills' trigger prompts, those tried against a new description."""
LEAST_LIKENESS = 0.6
"""The share of its words that a skill keeps, to count as the same one under a new name."""
_NAME_LINE = re.compile(r"^name:.*", re.M)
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
            if names[0] in {*self.renamed, *self.renamed.values()}:
                continue
            tasks = [task for task in self.tasks if any(self._meets(task, n) for n in names)]
            # Nothing can use a removed skill, and with history the base may not run.
            is_shown = kind == "removed" and any(self._has_used(task, names) for task in tasks)
            is_both = kind == "header" and self._has_new_body(names[0])
            yield Aim(
                variant=self.head.name,
                what=what,
                why="The skill's front matter and body changed." if is_both else _WHY[kind],
                rules=sorted({r for task in self.tasks for r in self._rules_on(task, names)}),
                tasks=[task.name for task in tasks if not task.is_trigger],
                skills=[] if is_shown else names,
                kind="body" if is_both else kind,
            )

    @cached_property
    def renamed(self) -> dict[str, str]:
        """The new name of each skill of which nothing else changed."""
        added = {_nameless(self.head, n): n for n, kind in self._kinds.items() if kind == "added"}
        removed = {n: _nameless(self.base, n) for n, k in self._kinds.items() if k == "removed"}
        return {name: added[content] for name, content in removed.items() if content in added}

    @cached_property
    def _reworked(self) -> dict[str, str]:
        """The new name of each skill that was renamed and also edited."""
        taken = {*self.renamed, *self.renamed.values()}
        kinds = {name: kind for name, kind in self._kinds.items() if name not in taken}
        added = {n: _manifest(self.head, n).split() for n, k in kinds.items() if k == "added"}
        removed = {n: _manifest(self.base, n).split() for n, k in kinds.items() if k == "removed"}
        return {
            old: new
            for old, before in removed.items()
            for new, after in added.items()
            if _are_alike(before, after)
        }

    def outdated_rules(self) -> set[str]:
        """Return the rules that name a skill by its old name, and so can no longer hold."""
        rules = {rule for task in self.tasks for rule in self._rules_on(task, self.renamed)}
        # A grader with no weight only shows that the skill was used.
        own = (task for task in self.tasks if any(self._is_own(task, n) for n in self._reworked))
        return rules | {
            rule.name
            for task in own
            for rule in task.rules
            if rule.name.startswith((TRIGGER, f"{task.name}:")) and not rule.weight
        }

    def prompts_of_new_skills(self) -> set[str]:
        """Return the new trigger prompts of added skills. The base has no such skill to choose."""
        added = [name for name, kind in self._kinds.items() if kind == "added"]
        prompts = (task for task in self.tasks if task.is_trigger and task.new)
        return {task.name for task in prompts if any(self._is_own(task, name) for name in added)}

    def notices(self) -> Iterator[str]:
        """Name the rules that are left with a skill that is gone."""
        for name in (name for name, kind in self._kinds.items() if kind == "removed"):
            others = (task for task in self.tasks if not self._is_own(task, name))
            rules = sorted({rule for task in others for rule in self._rules_on(task, [name])})
            if name in self.renamed:
                yield (
                    f"The skill {name} is renamed to {self.renamed[name]}, so its evals, and the "
                    "rules that use its old name, cannot fail this check."
                )
                continue
            if name in self._reworked:
                yield (
                    f"The skill {name} looks renamed to {self._reworked[name]}, so its old trigger "
                    "prompts are not run. Its evals are."
                )
            if rules:
                yield (
                    f"The skill {name} is removed, and is named by {first_few(rules)}. Remove or "
                    "change such a rule too, or later runs will refuse it."
                )

    def unaffected_tasks(self) -> set[str]:
        """Return the tasks that a change to skills alone spares, and a renamed skill's evals."""
        before, after = self.base.outline, self.head.outline
        outdated = {t.name for t in self.tasks if any(self._is_own(t, n) for n in self.renamed)}
        prompts = (task for task in self.tasks if task.is_trigger)
        outdated |= {t.name for t in prompts if any(self._is_own(t, n) for n in self._reworked)}
        if not (self._kinds and after.frame and before.frame == after.frame):
            return outdated
        rivals = self._rival_prompts()
        return outdated | {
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

    def _has_new_body(self, name: str) -> bool:
        """Return whether more of a skill changed than its front matter."""
        before, after = (_without_header(each, name) for each in (self.base, self.head))
        return before != after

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
        results = self.results.get(task.name, ())
        return not does_without(results, self._kinds, outline, skill_digests(self.base))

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


def _nameless(variant: Variant, name: str) -> str:
    """Return a digest of a skill's files, without its name and its folder."""
    skill = variant.outline.skills[name]
    texts = {
        path.removeprefix(f"{skill.folder}/"): _NAME_LINE.sub("", variant.files[path].text, 1)
        for path in skill.paths
    }
    return fingerprint(texts)


def _without_header(variant: Variant, name: str) -> dict[str, list[str]]:
    """Return the words of each of a skill's files, without the front matter."""
    paths = variant.outline.skills[name].paths
    texts = {path: variant.files[path].text.removeprefix("\ufeff") for path in paths}
    return {path: FRONT_MATTER.sub("", text, 1).split() for path, text in texts.items()}


def _manifest(variant: Variant, name: str) -> str:
    file = variant.files.get(join(variant.outline.skills[name].folder, MANIFEST))
    return file.text if file else ""


def _are_alike(before: list[str], after: list[str]) -> bool:
    """Return whether two texts have most of their words in common, in the same order."""
    matcher = SequenceMatcher(None, before, after)
    return matcher.quick_ratio() >= LEAST_LIKENESS and matcher.ratio() >= LEAST_LIKENESS


def _wants_a_skill(task: Task) -> bool:
    """Return whether a task is a trigger prompt that another skill could take."""
    own = (rule.definition for rule in task.rules if rule.name.startswith(TRIGGER))
    return task.is_trigger and not any(each and each.forbid.skills for each in own)


def _words(text: str) -> set[str]:
    """Return the stems of a text's longer words, roughly."""
    return {word[:5] for word in re.findall(r"\w{3,}", text.lower())}
