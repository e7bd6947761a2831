"""Reads other tools' files, which an agent or a crash may have left in any state."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from fairtrial.errors import ConfigError
from fairtrial.files import INSTALLED_FOLDERS
from fairtrial.guards.limits import FILE_BYTES, MB
from fairtrial.records.folder import R, parse_record

NOT_SEARCHED = frozenset([".git", *INSTALLED_FOLDERS])

# Far above any real figure, and low enough to be added up, priced and added to a date.
Count = Annotated[int, Field(ge=0, le=10**12)]
Amount = Annotated[float, Field(ge=0, le=1e10)]
Reward = Annotated[float, Field(ge=-1e100, le=1e100)]


def _moment(time: datetime | None) -> datetime | None:
    """Return a time with a zone, or None for one that cannot be real.

    Real files mix times with and without a zone, and some write year 1 for no time.
    """
    if time is None or not 1970 <= time.year < 3000:
        return None
    return time.replace(tzinfo=time.tzinfo or UTC)


Moment = Annotated[
    datetime | None, BeforeValidator(lambda value: value or None), AfterValidator(_moment)
]


def read_result(kind: type[R], path: Path) -> R:
    """Read a JSON file as a record. Raises ConfigError, naming the file."""
    if not is_plain_file(path):
        raise ConfigError(f"{path} is missing, or is a link.")
    if path.stat().st_size > FILE_BYTES:
        raise ConfigError(f"{path} is larger than {FILE_BYTES // MB} MB.")
    return parse_result(kind, path.read_bytes(), str(path))


def parse_result(kind: type[R], data: bytes, name: str) -> R:
    """Parse JSON as a record.

    Half an emoji, left where a text was cut, is replaced, since it could not be written again.
    """
    with suppress(ValueError, RecursionError):
        data = json.dumps(json.loads(data), ensure_ascii=False).encode(errors="replace")
    return parse_record(kind, data, name)


def is_plain_file(path: Path) -> bool:
    """Tell whether a path is a file, with no link as its name or as its folder.

    An agent may have left links, which could name any file of the machine that imports.
    """
    return path.is_file() and not path.is_symlink() and not path.parent.is_symlink()


def subfolders(folder: Path) -> list[Path]:
    """List the folders in a folder, in order and without links."""
    if not folder.is_dir() or folder.is_symlink():
        return []
    return sorted(path for path in folder.iterdir() if path.is_dir() and not path.is_symlink())


def files_under(folder: Path) -> Iterator[Path]:
    """Yield the plain files below a folder in order, apart from those in NOT_SEARCHED."""
    if folder.is_symlink():
        return
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(set(folders) - NOT_SEARCHED)
        yield from filter(is_plain_file, (Path(parent, name) for name in sorted(files)))
