"""Fetches a commit of another repository."""

import shutil
import tempfile
import weakref
from pathlib import Path

from fairtrial.errors import ConfigError
from fairtrial.repo.git import Git, GitError


def fetch_commit(url: str, ref: str | None) -> tuple[Git, str]:
    """Fetch a ref, by default the newest commit, into a folder that lasts as long as its `Git`."""
    if url.startswith("-") or "::" in url.partition("/")[0] or (ref or "").startswith("-"):
        raise ConfigError(f"{url} is not a repository's URL.", "Give an https or ssh URL.")
    folder = Path(tempfile.mkdtemp(prefix="fairtrial-git-"))
    git = Git(folder)
    weakref.finalize(git, shutil.rmtree, folder, ignore_errors=True)
    git.run("init", "-q", "--bare")
    try:
        git.run("fetch", "-q", "--depth=1", "--", url, ref or "HEAD")
        ref = "FETCH_HEAD"
    except GitError:
        _fetch_everything(git, url)  # A server gives out an abbreviated commit no other way.
    commit = git.commit(ref or "HEAD")
    if not commit:
        raise ConfigError(f"{url} has no commit, branch or tag named {ref or 'HEAD'}.")
    return git, commit


def _fetch_everything(git: Git, url: str) -> None:
    try:
        git.run("fetch", "-q", "--tags", "--", url, "+refs/heads/*:refs/heads/*")
    except GitError as error:
        raise GitError(
            f"{url} cannot be fetched: {error.cause}", "Check the URL and your access to it."
        ) from None
