"""Refuses rules that could never be answered as they were meant, before anything is spent."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import cached_property

from fairtrial.config.inline import InlineTask
from fairtrial.config.rule_schema import placed_values
from fairtrial.config.rules import Rulebook, is_within, refusal, skills_named
from fairtrial.config.sources import find_source
from fairtrial.config.spelling import suggestion
from fairtrial.config.suite import Rule, Suite, Task, Variant
from fairtrial.config.tasks import Tasks
from fairtrial.errors import ConfigError
from fairtrial.files import File, Files
from fairtrial.guards.text import first_few, one_line
from fairtrial.records.parts import skill_stem


@dataclass
class Setups:
    """What some variants, and the tasks that they run, give an agent."""

    variants: Sequence[Variant]
    tasks: Sequence[Task]

    @cached_property
    def texts(self) -> list[Files]:
        found = [files for task in self.tasks for files in task.skills.values()]
        for variant in self.variants:
            settings = variant.settings
            told = f"{settings.system_prompt or ''}\n{variant.method}"
            found += [variant.files, variant.placed, {"": File(told.encode())}]
            found += [*settings.skills.values(), *settings.plugins.values()]
        return found

    @cached_property
    def skills(self) -> set[str]:
        names = {name for each in self.variants for name in each.skills}
        names |= {name for task in self.tasks for name in task.skills}
        workspaces = {task.paths for task in self.tasks}
        for paths in (*self.texts, *workspaces):
            names |= {path.split("/")[-2] for path in paths if path.endswith("/SKILL.md")}
        return names

    def say(self, words: str) -> bool:
        return any(find_source(words, files) for files in self.texts)

    def have(self, skill: str) -> bool:
        if any(task.skills_dir for task in self.tasks):
            return True  # Those lie inside an image.
        wanted = skill_stem(skill)
        return any(fnmatchcase(skill_stem(name), wanted) for name in self.skills)


def require_known_tasks(book: Rulebook, tasks: Collection[str]) -> None:
    """Refuse a rule whose `tasks` names none of these."""
    for rule in book.shared:
        for index, name in enumerate(book.scopes[rule.name]):
            if not any(is_within(task, [name]) for task in tasks):
                cause = f"is for the task {name}, and no task is named so."
                raise refusal(rule, ("tasks", index), cause, suggestion(name, tasks))


def require_known_names(suite: Suite, head: Tasks, everything: Callable[[], list[Variant]]) -> None:
    """Refuse a `source` or a skill that neither arm has.

    Only the head's config is held to this, so that a pull request can repair the base's.
    `everything` also loads the variants that were not selected.
    """
    variants = [variant for arm in suite.variants.values() for variant in arm.values()]
    selected = Setups(variants, suite.tasks)
    rules = {id(rule): rule for task in suite.tasks for rule in head.rulebook.asked_of(task.name)}

    def faults(setups: Setups) -> Iterator[ConfigError]:
        for rule in rules.values():
            yield from _faults(rule, setups)
        for task in suite.tasks:
            yield from _misspelt_expectations(task, head, setups)

    if any(faults(selected)):
        for fault in faults(Setups([*variants, *everything()], suite.tasks)):
            raise fault


def _faults(rule: Rule, setups: Setups) -> Iterator[ConfigError]:
    for index, words in enumerate(rule.source):
        if not setups.say(words):
            yield refusal(
                rule,
                ("source", index),
                f"has the source `{one_line(words, 80)}`, which is in no file under test.",
                "Copy the words from the instruction, or add its file to `extra_files`.",
            )
    for place, name in skills_named(rule.definition):
        if name != "*" and rule.where and not setups.have(name):
            cause = f"names the skill {name}, which no variant has."
            yield refusal(rule, place, cause, suggestion(name, sorted(setups.skills)))


def _misspelt_expectations(task: Task, head: Tasks, setups: Setups) -> Iterator[ConfigError]:
    """An `expect` may name a skill that its CLI brings along, so only a near miss is refused."""
    draft = head.drafts.get(task.name)
    inline = draft if isinstance(draft, InlineTask) else None
    for place, name in skills_named(inline.entry.expect if inline else draft and task.expect):
        if not setups.have(name) and (close := get_close_matches(name, setups.skills, 1, 0.8)):
            where = "The"
            if inline and (document := inline.source.document):
                where = f"{document.where(['tasks', inline.index, 'expect', *place])}: the"
            yield ConfigError(
                f"{where} task {task.name} expects the skill {name}, which no variant has.",
                f"Did you mean `{close[0]}`?",
            )


def without_unanswerable(suite: Suite, head: Tasks, *, no_judge: bool) -> Suite:
    """Leave out the rules that need a judge when this run has none, or refuse them."""
    if suite.judge:
        return suite
    source = head.source
    if not (no_judge or source.config.judge or source.nasde):
        for rule in _asking(r for task in suite.tasks for r in head.rulebook.asked_of(task.name)):
            place, _ = next(placed_values(rule.definition, "ask"))
            fix = "Add one, such as `judge: {agent: claude}`."
            raise refusal(rule, place, "asks a question, and there is no judge.", fix)
    tasks, names = [], dict[str, None]()
    for task in suite.tasks:
        asking = _asking(task.rules)
        names |= dict.fromkeys(rule.name for rule in asking)
        tasks.append(replace(task, rules=tuple(r for r in task.rules if r not in asking)))
    if names:
        source.notices.append(f"This run has no judge, so it leaves out {first_few([*names])}.")
    return replace(suite, tasks=tasks)


def _asking(rules: Iterable[Rule]) -> list[Rule]:
    return [rule for rule in rules if rule.questions]
