"""Gets a task's image built and its workspace ready for one variant, doing shared work once."""

import posixpath
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from fairtrial.config.hidden import ancestors
from fairtrial.config.overlay import overlay
from fairtrial.config.suite import Environment, Task, Variant
from fairtrial.files import File, Files
from fairtrial.guards.capture import Capture
from fairtrial.once import Once
from fairtrial.sandbox.base import Box, BoxSpec, Command, Image, ImageSpec, Sandbox
from fairtrial.trials.export import Export
from fairtrial.trials.snapshot import Snapshot


@dataclass(frozen=True)
class Start:
    """A variant's starting snapshot, with what must be done to the image to get there."""

    snapshot: Snapshot
    files: Files = field(default_factory=dict)
    removed: Sequence[str] = ()
    under_test: Sequence[str] = ()
    """The workspace's paths that are the variant's to decide."""


class Workspaces:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self._folder = tempfile.TemporaryDirectory(prefix="fairtrial-", ignore_cleanup_errors=True)
        self.scratch = Path(self._folder.name)
        self._exports: Once[str, Export] = Once()
        self._snapshots: Once[tuple[Image, str | None], Snapshot] = Once()
        self._starts: Once[tuple[Image, str | None, str], Start] = Once()
        self._homes: Once[tuple[Image, str | None], str | None] = Once()

    def close(self) -> None:
        self._folder.cleanup()

    def image(self, task: Task, environment: Environment | None = None) -> Image:
        """The task's own image, or that of another of its environments."""
        export = None if environment else self._export(task)
        environment = environment or task.environment
        return self._sandbox.image(
            ImageSpec(
                base=environment.image,
                context=None if environment.image else environment.context,
                dockerfile=environment.dockerfile,
                workspace=export.bundle if export else environment.workspace,
                workdir=environment.workdir,
                setup=environment.setup,
                build_seconds=environment.build_seconds,
            )
        )

    def pristine(self, image: Image, box: Box, folder: str | None = None) -> Snapshot:
        """What the image holds in a folder. `box` must not have been touched yet."""
        reopen = partial(self._sandbox.open, BoxSpec(image, lifetime=600))
        return self._snapshots.get((image, folder), lambda: Snapshot.take(box, folder, reopen))

    def start(self, task: Task, variant: Variant, image: Image, box: Box) -> Start:
        pristine = self.pristine(image, box)
        met = overlay(variant, task).fingerprint  # A control differs from task to task.
        key = image, task.folder, f"{task.format} {variant.fingerprint} {met}"
        return self._starts.get(key, lambda: self._overlay(task, variant, image, pristine))

    def home(self, image: Image, box: Box, user: str | None) -> str:
        """The user's own home, where `setup` may have left tools, or else a scratch one."""

        def probe() -> str | None:
            output = Capture(4096)
            script = '[ "$HOME" != / ] && [ -w "$HOME" ] && printf %s "$HOME"'
            command = Command(
                ["sh", "-c", script], 60, user=user, stdout=output.write, leave_running=True
            )
            return None if box.run(command).status else output.text()

        own = self._sandbox.abilities.isolates and self._homes.get((image, user), probe)
        return own or scratch_home(box, user)

    def _export(self, task: Task) -> Export | None:
        tree = task.environment.workspace
        if task.format != "inline" or tree is None or not task.environment.as_repository:
            return None
        return self._exports.get(tree.digest, lambda: Export(tree, self.scratch))

    def _overlay(self, task: Task, variant: Variant, image: Image, pristine: Snapshot) -> Start:
        wanted = overlay(variant, task)
        placed = {p.removeprefix(f"{image.workdir}/"): file for p, file in wanted.files.items()}
        inside = {path: file for path, file in placed.items() if not posixpath.isabs(path)}
        removed = [path for path in pristine.signatures or () if path in wanted.removed]
        snapshot = pristine.overlaid(inside, removed)
        under_test = [*removed, *inside]
        before, after = pristine.signatures, snapshot.signatures
        if before is None or after is None:
            return Start(snapshot, placed, removed, under_test)
        # Only what differs from the image is sent to each box.
        same = {path for path in inside if before.get(path) == after[path]}
        files = {path: file for path, file in placed.items() if path not in same}
        export = self._export(task)
        git_files, stale = (
            export.rewrite(inside, removed) if export and before != after else ({}, [])
        )
        to_remove = _with_emptied_folders([path for path in removed if path not in same], after)
        return Start(snapshot, {**files, **git_files}, [*to_remove, *stale], under_test)


def _with_emptied_folders(removed: Sequence[str], remaining: Iterable[str]) -> list[str]:
    """Name a folder in place of its files if it keeps none, as its name alone can tell much."""
    if not removed:
        return []
    kept = {each for folder in set(map(posixpath.dirname, remaining)) for each in ancestors(folder)}
    outermost = (
        next(each for each in ancestors(path)[1:] if each == path or each not in kept)
        for path in removed
    )
    return list(dict.fromkeys(outermost))


def scratch_home(box: Box, user: str | None) -> str:
    home = f"{box.scratch}/home-{user}" if user else f"{box.scratch}/home"
    box.put({}, folders=[home])
    return home


def lay(
    box: Box,
    files: Mapping[str, File | None],
    *,
    under: str | None = None,
    remove: Sequence[str] = (),
    user: str | None = None,
) -> None:
    """Write files, and delete those that are None, relative to a folder or to the workspace."""
    if not files and not remove:
        return
    place = partial(posixpath.join, under or box.workdir)
    box.put(
        {place(path): file for path, file in files.items() if file},
        remove=[place(path) for path in (*remove, *(p for p in files if files[p] is None))],
        user=user,
    )
