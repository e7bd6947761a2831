"""Finds a line of GitHub's test merge in the pull request's own commit, where annotations show."""

import base64
from pathlib import Path
from urllib.parse import quote

from fairtrial.config.setup.hunks import hunks
from fairtrial.files import File
from fairtrial.github.api import Api, ApiError
from fairtrial.records.searches import Blamed
from fairtrial.repo.git import Git, GitError


def as_pushed(lines: Blamed, tested: str, pushed: str, api: Api) -> Blamed:
    """Return lines of the tested commit, numbered as in the pushed one if that can be read."""
    if tested == pushed or not (git := Git.around(Path.cwd())):
        return lines
    try:
        merged = git.run("cat-file", "blob", f"{tested}:{lines.file}")
        own = merged and api.find(f"contents/{quote(lines.file)}?ref={pushed}")
    except (ApiError, GitError):  # The commit itself has no file of a submodule.
        return lines
    if not (merged and isinstance(own, dict) and own.get("content")):
        return lines
    versions = merged, base64.b64decode(own["content"])
    shift = sum(
        len(each.added) - len(each.removed)
        for each in hunks(*({lines.file: File(data)} for data in versions))
        if each.base_line + len(each.removed) <= lines.line
    )
    return lines.model_copy(update={"line": lines.line + shift})
