"""The files of one container."""

import base64
import json
import os
from collections.abc import Iterator, Sequence

from docker.errors import NotFound

from fairtrial.errors import ServiceError
from fairtrial.files import File
from fairtrial.sandbox import archives
from fairtrial.sandbox.engine import Engine, engine_errors
from fairtrial.sandbox.images import ImageInfo
from fairtrial.sandbox.pending import Pending
from fairtrial.sandbox.users import is_root, owner_ids

_FOLDER = 1 << 31
_LINK = 1 << 27
"""Bits of a file's mode, as the engine reports it."""


class ContainerFiles:
    def __init__(self, engine: Engine, container: str, image: ImageInfo, workdir: str) -> None:
        self._engine = engine
        self._container = container
        self._image = image
        self._workdir = workdir
        self.pending = Pending()
        self.touched = False
        """Whether something may have run that could plant a link."""

    def send(self) -> None:
        with engine_errors("look at a container's files"):
            entries = self.pending.take_entries(self._owner, self._needs_making)
        if not entries:
            return
        try:
            archives.send(self._engine, self._container, entries)
        except ServiceError:
            # Rarely, an agent has put a file in the workspace's place. That is its own failure.
            if not self.touched or self._mode(self._workdir) & _FOLDER:
                raise
            workspace = archives.Entry(self._workdir, owner=self._owner(None))
            archives.send(self._engine, self._container, [workspace, *entries])

    def read(self, path: str) -> Iterator[tuple[str, File | None]]:
        return archives.receive(self._engine, self._container, path)

    def changed(self) -> Sequence[str]:
        with engine_errors("list a container's changes"):
            return [change["Path"] for change in self._engine.api.diff(self._container) or ()]

    def _owner(self, user: str | None) -> tuple[int, int]:
        user = user or self._image.user
        if user not in self._image.owners:
            self._image.owners[user] = owner_ids(user, self._text)
        return self._image.owners[user]

    def _text(self, path: str) -> str:
        return "".join(file.text for _, file in self.read(path) if file)

    def _needs_making(self, folder: str, user: str | None) -> bool:
        """Whether a parent folder is missing, or has something else in its place."""
        if archives.is_under(self._workdir, folder):
            return False
        if not self.touched and is_root(user or self._image.user):
            return False  # The engine makes missing parents, for root.
        mode = self._mode(folder)
        in_workspace = self._workdir != "/" and archives.is_under(folder, self._workdir)
        if mode & _LINK and not in_workspace:
            return folder in self.changed()  # The image's own links, such as /bin, are followed.
        return not mode & _FOLDER

    def _mode(self, path: str) -> int:
        url, query = f"/containers/{self._container}/archive", {"path": os.fsencode(path)}
        try:
            answer = self._engine.request("HEAD", url, params=query)
        except NotFound:
            return 0
        except OSError:
            return _LINK  # The engine cannot describe a link that leads in a circle.
        described = base64.b64decode(answer.headers["X-Docker-Container-Path-Stat"])
        return int(json.loads(described)["mode"])
