"""The keys of a `claude plugin eval` case."""

from difflib import get_close_matches
from typing import Annotated, Any, Literal

from pydantic import Field, Tag, model_validator

from fairtrial.config.section import SECTION, TEXT, Env, Section, TextOrSection, Texts
from fairtrial.config.values import Count, RelativePath, Seconds, Word

_TYPO = 0.85


class Keys(Section):
    @model_validator(mode="before")
    @classmethod
    def _without_private_keys(cls, given: Any) -> Any:
        """An author's private key is passed over. One that looks misspelt is refused."""
        if isinstance(given, dict):
            known = list(cls.model_fields)
            given = {k: v for k, v in given.items() if get_close_matches(k, known, 1, _TYPO)}
        return given


class Execution(Keys):
    prompt: str = ""
    model: Word | None = None
    max_turns: Count = 10
    timeout_seconds: Seconds = 300
    allowed_tools: Texts = Field(default=[])
    disallowed_tools: Texts = Field(default=[])
    append_system_prompt: str = ""
    env: Env = Field(default={})
    artifact_publish: Any = None
    growthbook_overrides: Any = None


class Context(Keys):
    scaffold_script: RelativePath | None = None
    history_file: RelativePath | None = None
    add_dirs: Texts = Field(default=[])


class CaseFile(Keys):
    name: Word | None = None
    context: Context = Field(default_factory=Context)
    execution: Execution = Field(default_factory=Execution)
    graders: list[dict[str, Any]] = Field(default=[])


class FrontMatter(Execution):
    name: Word | None = None


class FileTarget(Keys):
    source: Literal["file"]
    path: RelativePath


class ToolEntry(Keys):
    tool: Word
    input_match: str | None = None


Target = Annotated[
    Annotated[Literal["last_message", "trace", "files", "mock_calls"], Tag(TEXT)]
    | Annotated[FileTarget, Tag(SECTION)],
    TextOrSection,
]
Tool = Annotated[Annotated[Word, Tag(TEXT)] | Annotated[ToolEntry, Tag(SECTION)], TextOrSection]


class GraderEntry(Keys):
    type: Literal["regex", "tool_used", "tool_order", "file_exists", "llm", "baseline"]
    name: Word | None = None
    weight: float = Field(default=1, gt=0)
    arm: Literal["with-only", "both"] | None = None
    pattern: str | None = None
    flags: str = ""
    match: str = "contains"
    target: Target = "last_message"
    tool: Word | None = None
    input_match: str | None = None
    min: int = Field(default=1, ge=0)
    max: int | None = Field(default=None, ge=0)
    before: Tool | None = None
    after: Tool | None = None
    path: RelativePath | None = None
    exists: bool = True
    criteria: str | None = None
    focus: Target = "last_message"
    baseline_file: RelativePath | None = None

    @property
    def is_with_only(self) -> bool:
        """Whether it only shows that the plugin took part, so that it would inflate a gain."""
        asks_for_skill = self.type == "tool_used" and self.tool == "Skill"
        return self.arm == "with-only" or (asks_for_skill and self.arm != "both")


class MockEntry(Keys):
    type: Literal["fixed", "agent"] = "fixed"
    expect: dict[str, str | list[str]] = Field(default={})
    error: bool = False
