"""Undoes an agent's edits to tests and test-runner hooks before they are run."""

import posixpath
from collections.abc import Callable

from fairtrial.guards.text import first_few
from fairtrial.sandbox.base import Box
from fairtrial.trials.snapshot import Changes, Snapshot
from fairtrial.trials.workspaces import lay


def undo_edits(
    box: Box, start: Snapshot, changes: Changes, protected: Callable[[str], bool], user: str | None
) -> list[str]:
    """Restore what was altered or deleted and remove what is new. Returns the flag, if any."""
    # A link in a folder's place is that folder, as far as a test runner can tell.
    edited = [
        path
        for path in changes.paths
        if protected(path) or (changes.is_link(path) and protected(f"{path}/"))
    ]
    if not edited:
        return []
    lay(box, start.originals(edited), under=start.folder, remove=edited, user=user)
    shown = [posixpath.join(start.folder or "", path) for path in edited]
    return [f"Edits to protected files were undone before the check: {first_few(shown)}."]
