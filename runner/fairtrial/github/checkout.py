"""Which commits an event asks to have compared."""

import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from fairtrial.errors import ConfigError, ServiceError
from fairtrial.github.event import HOW_TO_APPROVE, Event
from fairtrial.github.inputs import Inputs
from fairtrial.guards.text import one_line
from fairtrial.repo.git import Git

# Only people with write access decide what these check out. Others can be started by anyone.
_OWN_CODE = ("push", "schedule", "workflow_dispatch", "merge_group")


@dataclass(frozen=True)
class Commits:
    base: str | None = None
    """None for a sweep."""
    head: str | None = None
    """None for the working tree."""
    feeds_trend: bool = False


def find_commits(event: Event, inputs: Inputs, environ: Mapping[str, str]) -> Commits:
    checked_out, parents = _checked_out()
    if not event.pull and event.name not in _OWN_CODE and checked_out != event.commit:
        raise ConfigError(
            f"`{event.name}` carries this repository's secrets, and the checkout is not the "
            "event's own commit. It could be a fork's code, so it is refused.",
            HOW_TO_APPROVE,
        )
    base = _base(event, inputs, environ)
    if not event.pull:
        on_default_branch = event.on_default_branch and checked_out == event.commit
        return Commits(base, feeds_trend=on_default_branch and not base)
    in_checkout = event.pull.head == checked_out or parents[1:] == [event.pull.head]
    return Commits(base, None if in_checkout else event.pull.head)


def _checked_out() -> tuple[str, list[str]]:
    """Return HEAD and its parents, which `git log` would hide in a checkout of depth 1."""
    git = Git.around(Path.cwd())
    commit = git.commit("HEAD") if git else None
    if not (git and commit):
        raise ConfigError(
            "The job's workspace holds no git checkout.",
            "Run actions/checkout before this step, with no `path`.",
        )
    header = git.run("cat-file", "commit", commit).decode(errors="replace").partition("\n\n")[0]
    return commit, [line.split()[1] for line in header.split("\n") if line.startswith("parent ")]


def _base(event: Event, inputs: Inputs, environ: Mapping[str, str]) -> str | None:
    ref = inputs.base or event.queue_base
    base, complaint = environ.get("FAIRTRIAL_BASE_COMMIT"), "Git's message is in the job's log."
    if base is None:  # The Action has not been here first.
        request = {
            "BASE": ref or "",
            "TIP": event.pull.head if event.pull else "",
            "TARGET": event.pull.target if event.pull else "",
            "CONFIG": inputs.config,
            "TOKEN": inputs.github_token,
        }
        fetched = subprocess.run(
            ["bash", Path(__file__).with_name("commits.sh")],
            env={**environ, **request},
            capture_output=True,
            errors="replace",
        )
        base, complaint = fetched.stdout.strip(), one_line(fetched.stderr)
    if base or not (ref or event.pull):
        return base or None
    if named := inputs.base or inputs.commit:
        raise ConfigError(
            f"{named} cannot be fetched from {event.repository}. {complaint}",
            "Check its spelling, and that the job has `contents: read`.",
        )
    raise ServiceError(
        f"The base commit cannot be fetched. {complaint}",
        "Give the job `contents: read`, or give actions/checkout `fetch-depth: 0`.",
    )
