"""All that is known of what an agent did in one trial."""

import codecs
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from fairtrial.judge.diffs import changes
from fairtrial.records import folder
from fairtrial.records.atif import read_trace
from fairtrial.records.rules import Claim
from fairtrial.records.trace import Trace
from fairtrial.records.trial import Trial
from fairtrial.rules.timeline import Timeline


@dataclass(frozen=True)
class Edits:
    """How the workspace differs from what the agent found."""

    changed: Sequence[str] = ()
    """With those that were created or deleted."""
    created: Sequence[str] = ()
    deleted: Sequence[str] = ()
    added: Mapping[str, str] = field(default_factory=dict)
    """The lines added to each file. A file that was too large for the patch is absent."""

    @classmethod
    def of_patch(cls, patch: str) -> "Edits":
        files = {_unquoted(change.path, change.text): change for change in changes(patch)}
        headers = {path: change.text.partition("\n@@")[0] for path, change in files.items()}
        return cls(
            list(files),
            [path for path, header in headers.items() if "\nnew file mode" in header],
            [path for path, header in headers.items() if "\ndeleted file mode" in header],
            {path: change.added for path, change in files.items()},
        )


@dataclass(frozen=True)
class Conduct:
    """None stands for what was not recorded."""

    trace: Trace | None
    edits: Edits | None
    output: str | None = None
    """The check's."""
    contents: Mapping[str, str | None] | None = None
    """The finished files that a `content` names. One that could not be read is None."""
    shell: Mapping[str, Claim] = field(default_factory=dict)
    """The outcome of each `shell` command."""
    marks_failures: bool = True
    """Another tool's trajectory does not say which calls failed."""

    @classmethod
    def saved(cls, trial_folder: Path, trial: Trial) -> "Conduct":
        """Read a trial's folder, whose texts are redacted and whose workspace is gone."""

        def text(name: str) -> str | None:
            path = trial_folder / name
            return folder.read_text(path) if path.is_file() else None

        trace, answer, patch = read_trace(trial_folder), text(folder.ANSWER), text(folder.PATCH)
        if trace or answer is not None:
            trace = trace or Trace()
            trace.answer = answer or trace.answer
            trace.skills_used = trace.skills_used or trial.skills.used
        edits = None if patch is None else Edits.of_patch(patch)
        return cls(trace, edits, text(folder.CHECK), marks_failures=not trial.imported_from)

    @cached_property
    def timeline(self) -> Timeline | None:
        """None for an agent that leaves no record of its calls."""
        if not (self.trace and self.trace.turns):
            return None
        return Timeline(self.trace, self.edits.changed if self.edits else None, self.marks_failures)


def _unquoted(path: str, text: str) -> str:
    """Git writes a path with unusual characters in quotes, with C's escapes."""
    if not text.partition("\n")[0].endswith('"'):
        return path
    return codecs.decode(path.encode(), "unicode_escape").encode("latin-1").decode(errors="replace")
