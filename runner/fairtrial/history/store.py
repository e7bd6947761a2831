"""Somewhere to keep history: a folder here, or a data branch."""

import fcntl
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Protocol

from fairtrial.errors import ServiceError
from fairtrial.records.folder import write_atomically
from fairtrial.remedies import Remedy

Read = Callable[[str], bytes | None]
Change = Callable[[Read], Mapping[str, bytes]]


class Store(Protocol):
    """Files by relative POSIX path. Both methods raise ServiceError when the store fails."""

    def read(self, path: str) -> bytes | None:
        """Return the file, or None if there is none."""

    def commit(self, change: Change, message: str) -> None:
        """Write the files that `change` returns, which may be none.

        Nobody else's write falls between what `change` read and this one. After a conflict,
        `change` is called again on the newer files.
        """


class FolderStore:
    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self, path: str) -> bytes | None:
        try:
            return (self.path / path).read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise self._failure("read", error) from error

    def commit(self, change: Change, message: str) -> None:
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            with (self.path / ".lock").open("a") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                for path, data in change(self.read).items():
                    write_atomically(self.path / path, data)
        except OSError as error:
            raise self._failure("write", error) from error

    def _failure(self, verb: str, error: OSError) -> ServiceError:
        return ServiceError(
            f"Cannot {verb} the history in {self.path}: {error.strerror}.",
            Remedy.USABLE_HISTORY,
        )
