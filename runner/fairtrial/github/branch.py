"""The data branch: history, ledgers and charts, written only by fast-forwards."""

import base64
import hashlib
import random
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from urllib.parse import quote

from fairtrial.errors import ConfigError, ServiceError
from fairtrial.github.api import Api, ApiError
from fairtrial.github.event import Event
from fairtrial.history.store import Change, Read

_Edit = Callable[[Read], Mapping[str, bytes | None]]
"""A `Change` in which None deletes a file."""

_RACES = 10
_README = b"""\
# fairtrial's data

Results of earlier runs, each pull request's ledger, each month's spending, and the charts that
comments link to. Deleting this branch loses those, and nothing else.
"""
_OPT_OUTS = {"vercel.json": b'{"git": {"deploymentEnabled": false}}\n'}
"""For services that build every branch, even a commit that says `[skip ci]`."""


@dataclass
class _Tip:
    """A commit of the branch, with the files that have been read from it."""

    commit: str | None = None
    tree: str | None = None
    files: dict[str, bytes | None] = field(default_factory=dict)


class DataBranch:
    """A history store. It reads from the last commit that it saw, and looks again on a conflict."""

    def __init__(self, api: Api, event: Event, name: str) -> None:
        if name == event.default_branch:
            raise ConfigError(
                f"The input `data-branch` names the default branch, {name}.",
                "Name a branch that fairtrial can have to itself.",
            )
        self._api = api
        self._name = name
        self._url = event.repository_url
        self._lock = threading.RLock()
        self._tip: _Tip | None = None
        self._refusal: ServiceError | None = None

    def read(self, path: str) -> bytes | None:
        with self._lock:
            try:
                return self._read(self._current(), path)
            except ApiError as error:
                raise self._failure("read", error) from None

    def commit(self, change: Change, message: str) -> None:
        self._write(change, message)

    def names(self, folder: str) -> list[str]:
        """Return the names in a folder, or the first 1,000, which is all that GitHub lists."""
        with self._lock:
            commit = self._current().commit
            found = commit and self._api.find(f"contents/{quote(folder)}?ref={commit}")
        return [entry["name"] for entry in found] if isinstance(found, list) else []

    def remove(self, paths: Iterable[str], message: str) -> None:
        """Delete those of these files that are there."""
        wanted = list(paths)
        self._write(lambda read: {path: None for path in wanted if read(path) is not None}, message)

    def _write(self, change: _Edit, message: str) -> None:
        with self._lock:
            if self._refusal:
                raise self._refusal
            try:
                self._commit(change, message)
            except ApiError as error:
                failure = self._failure("written", error)
                if error.forbidden or error.status == 422:
                    self._refusal = failure
                raise failure from None

    def publish(self, charts: Iterable[Path]) -> dict[str, str]:
        """Store charts, each content once, and give their URLs by file name."""
        contents = {chart.name: chart.read_bytes() for chart in charts}
        paths = {name: _chart_path(name, data) for name, data in contents.items()}
        files = {paths[name]: data for name, data in contents.items()}
        self.commit(
            lambda read: {path: data for path, data in files.items() if read(path) != data},
            "Add charts",
        )
        commit = self._current().commit
        return {name: f"{self._url}/blob/{commit}/{path}?raw=true" for name, path in paths.items()}

    def _commit(self, change: _Edit, message: str) -> None:
        for race in range(_RACES):
            tip = self._current()
            if not (files := change(partial(self._read, tip))):
                return
            new = self._build(tip, files, message)
            try:
                self._advance(tip, new)
            except ApiError as error:
                if error.status not in (409, 422):
                    raise
                time.sleep(random.uniform(0, 0.3 * race))
                self._tip = None
                if self._current().commit == tip.commit and race:
                    raise  # Nobody else is writing, so a rule protects the branch.
                if self._current().commit != new.commit:
                    continue
            self._tip = new
            return
        raise ApiError(409, f"other runs moved it {_RACES} times in a row")

    def _current(self) -> _Tip:
        if not self._tip:
            ref = self._api.find(f"git/ref/heads/{quote(self._name)}")
            self._tip = _Tip(ref["object"]["sha"] if ref else None)
        return self._tip

    def _read(self, tip: _Tip, path: str) -> bytes | None:
        if tip.commit and path not in tip.files:
            found = self._api.find(f"contents/{quote(path)}?ref={tip.commit}")
            if isinstance(found, dict) and found["size"] and not found["content"]:
                found = self._api.call("GET", f"git/blobs/{found['sha']}")  # Over 1 MB.
            is_file = isinstance(found, dict)
            tip.files[path] = base64.b64decode(found["content"]) if is_file else None
        return tip.files.get(path)

    def _build(self, tip: _Tip, files: Mapping[str, bytes | None], message: str) -> _Tip:
        base = {}
        if tip.commit:
            tip.tree = tip.tree or self._api.call("GET", f"git/commits/{tip.commit}")["tree"]["sha"]
            base = {"base_tree": tip.tree}
        else:
            files = {"README.md": _README, **files}
        missing = {path: data for path, data in _OPT_OUTS.items() if not self._read(tip, path)}
        files = {**missing, **files}
        entries = [self._entry(path, data) for path, data in files.items()]
        tree = self._api.call("POST", "git/trees", {"tree": entries, **base})["sha"]
        parents = [tip.commit] if tip.commit else []
        # A personal token's pushes would otherwise start workflows.
        details = {"message": f"{message}\n\n[skip ci]", "tree": tree, "parents": parents}
        commit = self._api.call("POST", "git/commits", details)["sha"]
        return _Tip(commit, tree, {**tip.files, **files})

    def _entry(self, path: str, data: bytes | None) -> dict[str, str | None]:
        entry: dict[str, str | None] = {"path": path, "mode": "100644", "type": "blob"}
        if data is None:
            return entry | {"sha": None}
        try:
            return entry | {"content": data.decode()}
        except UnicodeDecodeError:
            blob = {"content": base64.b64encode(data).decode(), "encoding": "base64"}
            return entry | {"sha": self._api.call("POST", "git/blobs", blob)["sha"]}

    def _advance(self, old: _Tip, new: _Tip) -> None:
        if old.commit:
            move = {"sha": new.commit, "force": False}
            self._api.call("PATCH", f"git/refs/heads/{quote(self._name)}", move)
        else:
            start = {"sha": new.commit, "ref": f"refs/heads/{self._name}"}
            self._api.call("POST", "git/refs", start)

    def _failure(self, done: str, error: ApiError) -> ServiceError:
        fix = "Rerun the job later."
        if error.forbidden:
            fix = "Give the job `contents: write`."
        elif error.status == 422:
            fix = "Exempt the branch from protection rules, or name another in `data-branch`."
        return ServiceError(f"The branch {self._name} cannot be {done}: {error.cause}", fix)


def _chart_path(name: str, data: bytes) -> str:
    digest = hashlib.sha256(data).hexdigest()
    return f"charts/{digest[:2]}/{digest[2:24]}{Path(name).suffix}"
