"""Which rules each task is asked, and which arm each comes from."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from fairtrial.config.rule_schema import Place, RuleEntry, SkillUse, placed_values
from fairtrial.config.rule_words import summary
from fairtrial.config.source import Source
from fairtrial.config.suite import Rule, Task
from fairtrial.errors import ConfigError
from fairtrial.files import fingerprint


class RuleError(ConfigError):
    """A rule names something that is not there."""


def make_rule(name: str, entry: RuleEntry, source: Source | None = None, at: Place = ()) -> Rule:
    """Resolve a rule. Errors name a line of `source`, in which the keys `at` lead to it."""
    asked = entry.model_dump(mode="json", exclude={"source", "tasks"}, exclude_defaults=True)
    skills = (name for _, name in skills_named(entry) if "*" not in name)
    document = source and source.document
    return Rule(
        name=name,
        fingerprint=fingerprint(asked),
        summary=summary(entry),
        source=tuple(entry.source),
        skills=tuple(dict.fromkeys(skills)),
        definition=entry,
        where=(lambda place: document.where([*at, *place])) if document else None,
    )


def skills_named(section: object) -> Iterator[tuple[Place, str]]:
    """Yield each skill that a rule or an `expect` names, with the keys that lead to it."""
    for place, value in placed_values(section, "skills"):
        for name in value.name if isinstance(value, SkillUse) else [value]:
            yield place, name


def refusal(rule: Rule, place: Place, cause: str, fix: str) -> RuleError:
    """Return an error about a rule that names its line, where that is known."""
    text = f"{rule.where(place)}: the rule" if rule.where else "The rule"
    error = RuleError(f"{text} {rule.name} {cause}", fix)
    error.names_its_line = rule.where is not None
    return error


@dataclass(frozen=True)
class Rulebook:
    """The rules of one arm's config."""

    shared: Sequence[Rule]
    scopes: Mapping[str, Sequence[str]]
    """Each shared rule's `tasks`."""
    own: Mapping[str, Sequence[Rule]]
    """By task."""

    @classmethod
    def of(cls, source: Source, own: Mapping[str, Sequence[Rule]]) -> "Rulebook":
        """Raises ConfigError if a task's rule has the name of one of the suite's."""
        entries = source.config.rules
        for rule in (rule for rules in own.values() for rule in rules if rule.name in entries):
            raise refusal(rule, (), "has the name of one of the suite's.", "Rename one of them.")
        shared = [make_rule(name, each, source, ("rules", name)) for name, each in entries.items()]
        return cls(shared, {name: each.tasks for name, each in entries.items()}, own)

    @property
    def rules(self) -> list[Rule]:
        return [*self.shared, *(rule for rules in self.own.values() for rule in rules)]

    def asked_of(self, task: str) -> list[Rule]:
        shared = [rule for rule in self.shared if is_within(task, self.scopes[rule.name])]
        return [*shared, *self.own.get(task, ())]

    def definitions(self, task: str) -> dict[str, object]:
        return {rule.name: (rule.fingerprint, rule.source) for rule in self.asked_of(task)}


def is_within(task: str, scope: Collection[str]) -> bool:
    """Return whether a rule's `tasks` covers a task."""
    return not scope or any(task == each or fnmatchcase(task, each) for each in scope)


def with_rules(tasks: Sequence[Task], base: Rulebook | None, head: Rulebook) -> list[Task]:
    """Give each task the base's rules, and then those that the head adds.

    The head cannot put one of the base's names on one of the base's tasks, since its answers
    would then count with the base's.
    """
    known = {rule.name for rule in base.rules} if base else set()
    resolved = []
    for task in tasks:
        rules = {rule.name: rule for rule in (base or head).asked_of(task.name)}
        for rule in head.asked_of(task.name) if base else ():
            if rule.name in rules:
                rules[rule.name] = replace(rules[rule.name], later_source=rule.source)
            elif rule.name not in known or task.new:
                rules[rule.name] = replace(rule, new=rule.name not in known)
        resolved.append(replace(task, rules=tuple(rules.values())))
    return resolved


def rule_edits(base: Rulebook, head: Rulebook) -> list[str]:
    """Return what the head does to the base's rules, none of which takes effect."""
    tasks = [task for task in base.own if task in head.own]
    before, after = ([book.definitions(task) for task in tasks] for book in (base, head))
    differing = {
        name
        for old, new in zip(before, after, strict=True)
        for name in {*old, *new}
        if old.get(name) != new.get(name)
    }
    kept = {rule.name for rule in head.rules}
    names = dict.fromkeys(rule.name for rule in base.rules if rule.name in differing)
    return [f"rule {name} was {'edited' if name in kept else 'removed'}" for name in names]


def has_new_rules(task: str, base: Rulebook, head: Rulebook) -> bool:
    """Return whether the head adds or edits a rule of this task."""
    before = base.definitions(task)
    return any(before.get(name) != now for name, now in head.definitions(task).items())
