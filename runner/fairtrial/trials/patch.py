"""Changes as a git patch, and a patch as changes again."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from fairtrial.files import File
from fairtrial.guards import limits
from fairtrial.guards.paths import is_contained, matcher
from fairtrial.guards.redaction import MASK, SECRETS
from fairtrial.repo.scratch import ScratchRepository
from fairtrial.trials.snapshot import Changes, Snapshot

MOST_FILES = 5_000
_is_generated = matcher(
    ["node_modules/", "__pycache__/", ".venv/", "venv/", "target/", "dist/", "build/", ".*cache/"]
)


@dataclass(frozen=True)
class Patch:
    data: bytes
    left_out: list[str]
    """Changed paths that did not fit within the limits."""
    unredacted_lines: dict[str, str] = field(default_factory=dict, repr=False)
    """The lines added to files that hold a secret, for grading. Never write or show them."""


def make_patch(start: Snapshot, changes: Changes, scratch: Path) -> Patch:
    """Files are redacted first, since a binary patch would hide a secret from redaction."""
    candidates = sorted(
        [*changes.sizes, *changes.deleted],
        key=lambda path: (_is_generated(path), changes.sizes.get(path, 0), path),
    )[:MOST_FILES]
    before = start.originals(candidates)
    chosen, room = [], limits.DIFF_BYTES
    for path in candidates:
        size = max(changes.sizes.get(path, 0), len(before[path].data) if path in before else 0)
        if size <= room:
            chosen.append(path)
            room -= size
    left_out = sorted({*changes.paths} - {*chosen})
    if not chosen:
        return Patch(b"", left_out)
    chosen.sort(key=lambda path: path in changes.sizes)  # A file may replace a deleted folder.
    with _repository(scratch) as repository:
        repository.commit(
            ((path, _redacted(before[path])) for path in chosen if path in before),
            ((path, _redacted(changes.file(path))) for path in chosen),
        )
        data = repository.run("diff-tree", "--patch", "--binary", "--no-renames", "main~", "main")
    added = ((path, _added_lines(before.get(path), changes.file(path))) for path in chosen)
    unredacted = {path: lines for path, lines in added if lines} if MASK in data else {}
    return Patch(SECRETS.data(data), left_out, unredacted)


def _added_lines(before: File | None, after: File | None) -> str:
    """Return the lines that are new in a file, if redaction has altered it."""
    if not after or _redacted(after) == after:
        return ""
    old = set(before.text.splitlines()) if before else set()
    return "\n".join(line for line in after.text.splitlines() if line not in old)


def apply_patch(start: Snapshot, patch: bytes, scratch: Path) -> dict[str, File | None]:
    """The new content of each path that the patch touches; None where it is deleted."""
    if not patch.strip():
        return {}
    with _repository(scratch) as repository:
        listing = repository.run("apply", "--numstat", "-z", stdin=[patch])
        paths = [os.fsdecode(row.split(b"\t", 2)[-1]) for row in listing.split(b"\0") if row]
        result: dict[str, File | None] = dict.fromkeys(filter(is_contained, paths))
        repository.commit((p, _redacted(file)) for p, file in start.originals(result).items())
        repository.run("read-tree", "main")
        repository.run("apply", "--cached", "--whitespace=nowarn", stdin=[patch])
        rows = [row for row in repository.run("ls-files", "--stage", "-z").split(b"\0") if row]
        blobs = repository.run(
            "cat-file", "--batch=%(objectsize)", stdin=(row.split()[1] + b"\n" for row in rows)
        )
    position = 0
    for row in rows:
        begin = blobs.index(b"\n", position) + 1
        position = begin + int(blobs[position:begin]) + 1
        result[os.fsdecode(row.split(b"\t", 1)[1])] = File(
            blobs[begin : position - 1], row.startswith(b"100755"), row.startswith(b"120000")
        )
    return result


@contextmanager
def _repository(scratch: Path) -> Iterator[ScratchRepository]:
    repository = ScratchRepository(scratch)
    try:
        yield repository
    finally:
        shutil.rmtree(repository.path, ignore_errors=True)


def _redacted(file: File | None) -> File | None:
    return file and replace(file, data=SECRETS.data(file.data))
