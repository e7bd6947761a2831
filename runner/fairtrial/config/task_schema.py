"""The keys of a task in fairtrial.yml or task.yml."""

from datetime import date
from typing import Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    Field,
    Tag,
    model_validator,
)

from fairtrial.config.rule_schema import Expect, RuleEntry
from fairtrial.config.section import SECTION, TEXT, Env, Section, TextOrSection, Texts
from fairtrial.config.values import (
    Count,
    Memory,
    Name,
    RelativePath,
    Seconds,
    Word,
)


class DimensionEntry(Section):
    description: str = ""
    title: str = ""
    max: float = Field(default=10, gt=0)
    weight: float = Field(default=1, ge=0)


def _described(value: Any) -> Any:
    return value if isinstance(value, dict | list) else {"description": value}


Dimensions = Annotated[
    dict[Name, Annotated[DimensionEntry, BeforeValidator(_described, str | DimensionEntry)]],
    Field(min_length=1),
]
Rubric = Annotated[
    Annotated[RelativePath, Tag(TEXT)] | Annotated[Dimensions, Tag(SECTION)], TextOrSection
]


class Quarantine(Section):
    reason: Word
    until: date


class LimitsEntry(Section):
    memory: Memory | None = None
    cpus: float | None = Field(default=None, gt=0)
    processes: Count | None = None


class Caps(Section):
    turns: Count | None = None
    tokens: int | None = Field(default=None, ge=1)
    time: Seconds | None = None


class CommitEntry(Section):
    ref: Word = Field(description="The commit that did the task.")
    tests: Texts = Field(default=[], description="Its files to use as the task's `tests`.")
    solution_files: Texts = Field(
        default=[], description="Its files to use as the task's `solution_files`."
    )


class TaskEntry(Section):
    name: Name = Field(description="The task's name in reports, history and `--tasks`.")
    prompt: str | None = Field(default=None, description="What the agent is asked.")
    prompt_file: RelativePath | None = Field(
        default=None, description="A file in place of `prompt`."
    )
    workspace: RelativePath | None = Field(
        default=None,
        description="The folder that the agent gets, at `/workspace`, or `none` for an empty one. "
        "Default: the repository.",
    )
    repo: Word | None = Field(
        default=None,
        description="Another repository's URL; `workspace` is then a folder of that one.",
    )
    ref: Word | None = Field(
        default=None,
        description="The commit that the workspace is taken from. Default: the base, or the "
        "working tree.",
    )
    image: Word | None = Field(
        default=None,
        description="The Docker image. It needs `sh`, and no agent, Node, Python or git.",
    )
    dockerfile: RelativePath | None = Field(default=None, description="In place of `image`.")
    context: RelativePath | None = Field(
        default=None,
        description="The build context. If it holds the workspace, it is read at `ref`. "
        "Default: the Dockerfile's folder.",
    )
    setup: str | None = Field(
        default=None, description="A command run once in the workspace, and kept in the image."
    )
    tests: RelativePath | None = Field(
        default=None,
        description="A folder whose contents are laid over the workspace after the agent has "
        "ended.",
    )
    check: Word | None = Field(
        default=None,
        description="A command; exit 0 gives reward 1. Leave it out of a task that is only judged.",
    )
    check_timeout: Seconds = Field(default=600, description="The check's time limit.")
    check_env: Env = Field(default={}, description="Variables for the check.")
    solution: str | None = Field(
        default=None, description="The command that the `oracle` agent runs."
    )
    solution_files: RelativePath | None = Field(
        default=None,
        description="A hidden folder that the solution finds at `$FAIRTRIAL_SOLUTION`.",
    )
    timeout: Seconds = Field(default=600, description="The agent's time limit.")
    protect: Texts | None = Field(
        default=None,
        description="Gitignore-style patterns for files whose edits are undone before the "
        "check. Default: tests and their hooks.",
    )
    expect: Expect | None = Field(
        default=None,
        description="`require` and `forbid`: conditions for the reward that need no model.",
    )
    rubric: Rubric | None = Field(
        default=None, description="A preset, a file or dimensions. Default: the judge's."
    )
    criteria: str = Field(default="", description="What the judge should look for.")
    ground_truth: str = Field(default="", description="The right answer, for the judge.")
    ideal_turns: Count | None = Field(
        default=None, description="For the judge's view of efficiency."
    )
    limits: LimitsEntry = Field(
        default_factory=LimitsEntry, description="The container's `memory`, `cpus` and `processes`."
    )
    caps: Caps = Field(
        default_factory=Caps,
        description="`turns`, `tokens` and `time`. Where a variant has one too, the lower holds.",
    )
    rules: dict[Name, RuleEntry] = Field(default={}, description="Rules of its own, by name.")
    commit: CommitEntry | None = Field(
        default=None,
        description="A `ref` of this repository, and those of its files that are the `tests` and "
        "`solution_files`, in place of copies.",
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for key in ("tests", "solution_files", "repo"):
            self._at_most_one("commit", key)
        self._needs("ref", "commit")
        self._at_most_one("prompt", "prompt_file")
        self._at_most_one("image", "dockerfile")
        self._needs("dockerfile", "context")
        self._needs("check", "tests", "check_env")
        self._needs("solution", "solution_files")
        if not (self.prompt or self.prompt_file or "").strip():
            raise ValueError("needs a `prompt` or a `prompt_file`")
        return self
