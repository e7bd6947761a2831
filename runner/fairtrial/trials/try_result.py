"""What one try at a task produced. A trial is made from its last try."""

from dataclasses import dataclass, field

from fairtrial.files import Files
from fairtrial.records.failure import Failure
from fairtrial.records.rules import Claim, OpenRule
from fairtrial.trials.artifacts import Artifacts
from fairtrial.trials.grading import Grade
from fairtrial.trials.strategies import Work


@dataclass
class TryResult:
    """Filled in as the try goes, so that it is kept even if the box is lost halfway."""

    work: Work = field(default_factory=Work)
    grades: list[Grade] = field(default_factory=list)
    rewards: dict[str, float] = field(default_factory=dict)
    patch: bytes = b""
    changed: list[str] = field(default_factory=list)
    artifacts: Artifacts = field(default_factory=Artifacts)
    precheck: dict[str, object] | None = None
    image: str | None = None
    flags: list[str] = field(default_factory=list)
    failure: Failure | None = None
    unredacted_lines: dict[str, str] = field(default_factory=dict, repr=False)
    """That of the patch, for grading alone."""
    under_test: Files = field(default_factory=dict, repr=False)
    """The variant's files in the workspace, by their paths there."""
    created: list[str] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)
    contents: dict[str, str | None] = field(default_factory=dict, repr=False)
    """The finished files that a `content` names, for grading alone."""
    expect_shell: dict[str, Claim] = field(default_factory=dict)
    """The outcomes of the `shell` conditions of `expect`, which run where the check did."""
    rule_shell: dict[str, Claim] = field(default_factory=dict)
    open_rules: dict[str, OpenRule] = field(default_factory=dict)
