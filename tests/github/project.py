"""A team's repository on GitHub: its pushes, the events they cause, and their checkouts."""

import itertools
from dataclasses import dataclass
from pathlib import Path

from tests.support.fake_github_server import REPOSITORY

NUMBER = 7
GOOD = "echo 42 > answer\n"
BROKEN = "echo 41 > answer\n"


def config(*tasks, **settings):
    """A suite whose agent is the script agent.sh."""
    return {
        "sandbox": "local",
        "tasks": [
            {"name": name, "prompt": "Answer.", "check": "grep -q 42 answer", "solution": GOOD}
            for name in tasks or ["answer"]
        ],
        "variants": {"ours": {"agent": "command", "command": "sh agent.sh", "files": ["agent.sh"]}},
        **settings,
    }


@dataclass
class Event:
    name: str
    payload: dict
    ref: str
    commit: str
    checkout: Path
    run_id: int
    actor: str = "a-developer"
    attempt: int = 1

    @property
    def head(self):
        return self.payload["pull_request"]["head"]["sha"]


class Project:
    def __init__(self, origin, github):
        self.origin = origin
        self._github = github
        self._runs = itertools.count(100)
        self.number = NUMBER

    def start(self, files=None):
        """The first commit of main."""
        return self.origin.commit({"fairtrial.yml": config(), "agent.sh": GOOD, **(files or {})})

    def push(self, files, *, name="pull_request", source=REPOSITORY, labels=(), merged=True):
        """Commit to the pull request. With `merged`, the checkout is GitHub's test merge."""
        git = self.origin.git
        git("checkout", "-q", *([] if git("branch", "--list", "change") else ["-b"]), "change")
        head = self.origin.commit(files)
        git("checkout", "-q", "--detach", "main")
        git("merge", "-q", "--no-ff", "-m", "Merge", "change")
        git("update-ref", f"refs/pull/{self.number}/merge", "HEAD")
        git("checkout", "-q", "main")
        self._github.set_pull(self.number, head, labels)
        pull = {
            "number": self.number,
            "head": {"sha": head, "ref": "change", "repo": source and {"full_name": source}},
            # As on GitHub, it lags behind when main has moved on.
            "base": {"sha": git("merge-base", "main", head), "ref": "main"},
            "labels": [{"name": label} for label in labels],
        }
        payload = {"action": "synchronize", "number": self.number, "pull_request": pull}
        ref = f"refs/pull/{self.number}/merge" if merged else "refs/heads/change"
        return self.event(name, "refs/heads/main" if name != "pull_request" else ref, **payload)

    def leave_open(self):
        """Leave the pull request as it is. The next push opens another, from main."""
        self.origin.git("branch", "-m", "change", f"change-{self.number}")
        self.number += 1

    def queue(self):
        """Put the pull request in the merge queue."""
        base = self.origin.git("rev-parse", "main")
        ref = f"refs/heads/gh-readonly-queue/main/pr-{self.number}-{base}"
        self.origin.git("update-ref", ref, f"refs/pull/{self.number}/merge")
        return self.event("merge_group", ref, merge_group={"base_sha": base, "head_ref": ref})

    def event(self, name, ref="refs/heads/main", **payload):
        """With a checkout of depth 1, as actions/checkout makes it."""
        run_id = next(self._runs)
        checkout = self.origin.path.with_name(f"checkout-{run_id}")
        tracking = ref.replace("heads", "origin").replace("refs/", "refs/remotes/")
        self.origin.git("init", "-q", checkout)
        for step in (
            ["remote", "add", "origin", self.origin.path.as_uri()],
            ["fetch", "-q", "--depth=1", "origin", f"{ref}:{tracking}"],
            ["checkout", "-q", "FETCH_HEAD"],
        ):
            self.origin.git("-C", checkout, *step)
        repository = {"full_name": REPOSITORY, "default_branch": "main", "private": True}
        commit = self.origin.git("rev-parse", ref)
        return Event(name, {"repository": repository, **payload}, ref, commit, checkout, run_id)
