"""The address by which a workflow uses this Action."""

import json
import re
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from fairtrial.errors import ConfigError
from fairtrial.repo.git import Git, GitError

MAJOR_TAG = "v0"
UNKNOWN = f"OWNER/fairtrial@{MAJOR_TAG}"
_NAME = r"[A-Za-z0-9][\w-]*/[\w.-]+?"
_ON_GITHUB = re.compile(
    rf"(?:\w+://)?(?:[^/]+@)?github\.com[:/](?P<name>{_NAME})(?:\.git)?(?:/(?P<rest>.*))?", re.ASCII
)
_WRITTEN = re.compile(rf"(?P<name>{_NAME})(?:\.git)?/?(?:@(?P<ref>\w[\w./-]*))?", re.ASCII)
_DOWNLOAD = re.compile(
    r"archive/(?:refs/\w+/)?(\w[\w./-]*)\.(?:zip|tar\.gz)|releases/download/(\w[\w.-]*)/.*"
)


def as_written(text: str) -> str:
    """Return the address for OWNER/REPOSITORY[@REF], which may start as a URL on github.com."""
    found = _WRITTEN.fullmatch(text.strip().removeprefix("https://github.com/"))
    if not found:
        raise ConfigError(
            f"{text!r} is not the address of an Action.",
            "Give OWNER/REPOSITORY, with @TAG or @COMMIT if you like.",
        )
    return f"{found['name']}@{found['ref'] or MAJOR_TAG}"


def as_installed() -> str | None:
    """Return the repository and version that this package came from, if that was GitHub."""
    try:
        origin = json.loads(metadata.distribution("fairtrial").read_text("direct_url.json") or "{}")
    except (metadata.PackageNotFoundError, ValueError):
        return None
    url, commit = origin.get("url", ""), origin.get("vcs_info", {}).get("commit_id")
    if url.startswith("file:"):
        url, commit = _cloned_from(Path(url2pathname(urlsplit(url).path)))
    if not (found := _ON_GITHUB.fullmatch(url)):
        return None
    if download := _DOWNLOAD.fullmatch(found["rest"] or ""):
        commit = download[1] or download[2]
    return f"{found['name']}@{commit or MAJOR_TAG}"


def _cloned_from(folder: Path) -> tuple[str, str | None]:
    """Return a clone's origin, and the newest commit that it shares with it."""
    # Without its own .git, the folder may be a copy inside some other project.
    if (folder / ".git").exists() and (git := Git.around(folder)):
        with suppress(GitError):
            url = git.run("config", "--get", "remote.origin.url").decode(errors="replace").strip()
            pushed = git.commit("origin/HEAD")
            return url, pushed and git.fork_point("HEAD", pushed)
    return "", None
