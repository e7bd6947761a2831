"""The keys of a rule, and the vocabulary that `when`, `require`, `forbid` and `expect` share."""

from collections.abc import Iterator
from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, Tag, model_validator

from fairtrial.config.section import SECTION, TEXT, Section, TextOrSection, Texts
from fairtrial.config.values import OneOrMore, Word
from fairtrial.guards.searching import valid_glob, valid_regex

T = TypeVar("T")
Place = tuple[str | int, ...]
"""The keys that lead to a value."""

Text = Annotated[str, Field(min_length=1)]
Regex = Annotated[Text, AfterValidator(valid_regex)]
Glob = Annotated[Text, AfterValidator(valid_glob)]
Times = Annotated[int, Field(ge=0, le=1_000_000)]
TextOr = Annotated[Annotated[Text, Tag(TEXT)] | Annotated[T, Tag(SECTION)], TextOrSection]
GlobOr = Annotated[Annotated[Glob, Tag(TEXT)] | Annotated[T, Tag(SECTION)], TextOrSection]


def _edited_files(value: Any) -> Any:
    switch = {"true": ["*"], "yes": ["*"], "false": [], "no": []}
    return switch.get(str(value).lower(), value)


class Match(Section):
    """A condition's value, written as a mapping."""

    def _needs_one(self, *keys: str) -> Self:
        if not any(getattr(self, key) for key in keys):
            raise ValueError("needs " + " or ".join(f"`{key}`" for key in keys))
        return self


class Counted(Match):
    min: Times | None = Field(default=None, description="Default: 1, or 0 if `max` is given.")
    max: Times | None = None

    @property
    def least(self) -> int:
        return int(self.max is None) if self.min is None else self.min

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.max is not None and self.least > self.max:
            raise ValueError("has a `min` above its `max`")
        return self


class PathMatch(Counted):
    files: OneOrMore[Glob] = Field(default=[], description="Gitignore-style patterns; any of them.")
    without: OneOrMore[Glob] = Field(default=[], description="Files that do not count.")
    regex: Regex | None = Field(default=None, description="Searched for in the path.")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        return self._needs_one("files", "without", "regex")


class TextMatch(Counted):
    text: Texts = Field(default=[], description="Plain text; any of them.")
    regex: Regex | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.text and self.regex:
            raise ValueError("has both `text` and `regex`, and takes one of them")
        return self._needs_one("text", "regex")


class LineMatch(TextMatch):
    files: OneOrMore[Glob] = Field(default=[], description="Only in these files.")
    without: OneOrMore[Glob] = Field(default=[], description="Files that do not count.")


class ContentMatch(LineMatch):
    @model_validator(mode="after")
    def _has_files(self) -> Self:
        return self._needs_one("files")


class CommandUse(Match):
    command: OneOrMore[Word] = Field(default=[], description="A command's words; any of them.")
    regex: Regex | None = Field(default=None, description="Searched for in each single command.")
    succeeded: bool | None = None
    output: Regex | None = Field(default=None, description="Searched for in what was printed.")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        return self._needs_one("command", "regex")


class ToolUse(Match):
    name: OneOrMore[Word] = Field(min_length=1, description="A tool's name or kind; any of them.")
    input: Regex | None = Field(default=None, description="Searched for in its input, as JSON.")
    succeeded: bool | None = None


class SkillUse(Match):
    name: OneOrMore[Word] = Field(min_length=1, description="A skill's name; any of them.")


class Moment(Match):
    """The first time that any of these happened."""

    ran: OneOrMore[TextOr[CommandUse]] = Field(default=[])
    tools: OneOrMore[TextOr[ToolUse]] = Field(default=[])
    skills: OneOrMore[TextOr[SkillUse]] = Field(default=[])
    edited: OneOrMore[Glob] = Field(default=[])

    @model_validator(mode="after")
    def _complete(self) -> Self:
        return self._needs_one("ran", "tools", "skills", "edited")


class Ordered(Counted):
    before: Moment | None = None
    after: Moment | None = None
    after_last_edit: Annotated[
        OneOrMore[Glob], BeforeValidator(_edited_files, bool | str | list[str])
    ] = Field(default=[], description="`true`, or the files whose edits count.")


class CommandMatch(Ordered, CommandUse):
    """Commands that were run."""


class ToolMatch(Ordered, ToolUse):
    """Tools that were called."""


class SkillMatch(Ordered, SkillUse):
    """Skills that were used."""


class Conditions(Section):
    """Things that can hold of a trial."""

    changed: OneOrMore[GlobOr[PathMatch]] = Field(default=[])
    diff: OneOrMore[TextOr[LineMatch]] = Field(default=[])
    answer: OneOrMore[TextOr[TextMatch]] = Field(default=[])
    output: OneOrMore[TextOr[TextMatch]] = Field(default=[])
    ran: OneOrMore[TextOr[CommandMatch]] = Field(default=[])
    skills: OneOrMore[TextOr[SkillMatch]] = Field(default=[])
    created: OneOrMore[GlobOr[PathMatch]] = Field(default=[])
    deleted: OneOrMore[GlobOr[PathMatch]] = Field(default=[])
    content: OneOrMore[ContentMatch] = Field(default=[])
    trace: OneOrMore[TextOr[TextMatch]] = Field(default=[])
    tools: OneOrMore[TextOr[ToolMatch]] = Field(default=[])
    shell: OneOrMore[Word] = Field(default=[])
    ask: OneOrMore[Word] = Field(default=[])
    events: OneOrMore[TextOr[TextMatch]] = Field(default=[])
    mcp_calls: OneOrMore[TextOr[TextMatch]] = Field(default=[])

    @property
    def conditions(self) -> list[tuple[str, Any]]:
        """Each key with each of its values."""
        return [(key, value) for key, values in self if key != "any" for value in values]


class Rules(Conditions):
    """Things that can hold of a trial, with alternatives."""

    any: OneOrMore[Conditions] = Field(default=[], description="One of these must hold whole.")

    @property
    def conditions(self) -> list[tuple[str, Any]]:
        """The alternatives are one value."""
        return [*super().conditions, *([("any", self.any)] if self.any else [])]

    @model_validator(mode="after")
    def _no_empty_alternative(self) -> Self:
        if not all(each.conditions for each in self.any):
            raise ValueError("has an empty alternative under `any`")
        return self


class Expect(Section):
    """Conditions that need no model. One that is not met makes the reward 0."""

    require: Rules = Field(default_factory=Rules)
    forbid: Rules = Field(default_factory=Rules)

    @model_validator(mode="after")
    def _needs_no_model(self) -> Self:
        if values_of(self, "ask"):
            raise ValueError("cannot `ask`, since no judge decides a reward; use `rules` for that")
        return self


class RuleEntry(Section):
    source: OneOrMore[Word] = Field(
        default=[], description="The words of the instruction that this rule tests."
    )
    when: Rules = Field(default_factory=Rules, description="Otherwise it did not come up.")
    require: Rules = Field(default_factory=Rules, description="All of these must hold.")
    forbid: Rules = Field(default_factory=Rules, description="None of these may hold.")
    ask: OneOrMore[Word] = Field(default=[], description="A question for the judge; yes is kept.")

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if not (self.require.conditions or self.forbid.conditions or self.ask):
            raise ValueError("needs `require`, `forbid` or `ask`")
        return self


class SuiteRuleEntry(RuleEntry):
    tasks: OneOrMore[Word] = Field(default=[], description="Only these tasks. Default: all.")


def values_of(section: Section | None, key: str) -> list[Any]:
    """Return the values of one key of the vocabulary, at any depth."""
    return [value for _, value in placed_values(section, key)]


def placed_values(section: object, key: str, place: Place = ()) -> Iterator[tuple[Place, Any]]:
    """Yield the values of one key of the vocabulary, each with the keys that lead to it."""
    if not isinstance(section, Section):
        return
    for name, value in section:
        if not isinstance(value, list):
            yield from placed_values(value, key, (*place, name))
            continue
        for index, each in enumerate(value):
            if name == key:
                yield (*place, name, index), each
            yield from placed_values(each, key, (*place, name, index))
