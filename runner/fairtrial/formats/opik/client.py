"""Sends a run to Opik through its REST API, and reads it back to see what arrived."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import requests

from fairtrial.errors import FairtrialError, ServiceError
from fairtrial.formats.opik.payload import Json, Payload, payload
from fairtrial.guards.limits import MB
from fairtrial.guards.redaction import SECRETS
from fairtrial.guards.text import one_line
from fairtrial.records.folder import read_text, write_atomically
from fairtrial.records.run import Run

CLOUD = "https://www.comet.com/opik/api"
SENT = "opik-sent.txt"

_BATCH_ITEMS = 1000
_BATCH_BYTES = 4 * MB
_PAUSES = (0.5, 1.5)
"""Before a request is repeated, and before a trace is read again: Opik stores with a delay."""
_ID_LIFETIME = timedelta(hours=11)
"""An id holds its time, and a server may refuse one that is over 12 hours old."""
_MOST_WARNINGS = 10


def send(out: Path, run: Run, environ: Mapping[str, str]) -> list[str]:
    """Returns warnings: Opik's trouble never fails a run."""
    SECRETS.add(environ.get("OPIK_API_KEY", ""))
    project = environ.get("OPIK_PROJECT_NAME") or run.suite
    again = f"Send it again with `fairtrial export {out} --with-opik`."
    try:
        client = _Client(environ)
        stamp = _stamp(out)
        payloads = [payload(out, run, trial, project, stamp) for trial in run.trials]
        client.write("POST", "traces/batch", "traces", [each.trace for each in payloads])
        client.write("POST", "spans/batch", "spans", [s for p in payloads for s in p.spans])
        scores = [score for each in payloads for score in each.scores]
        client.write("PUT", "traces/feedback-scores", "scores", scores)
        losses = _losses(client, payloads)
    except FairtrialError as error:
        return [SECRETS.text(f"The run did not reach Opik whole. {error} {again}")]
    if losses[_MOST_WARNINGS:]:
        losses[_MOST_WARNINGS:] = [f"It lacks parts of {len(losses) - _MOST_WARNINGS} more traces."]
    return [*losses, again] if losses else []


class _Client:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self._url = (environ.get("OPIK_URL_OVERRIDE", "").strip() or CLOUD).rstrip("/")
        key, workspace = (
            environ.get(name, "").strip() for name in ("OPIK_API_KEY", "OPIK_WORKSPACE")
        )
        if self._url == CLOUD and not key:
            raise ServiceError(
                "OPIK_API_KEY is not set.",
                "Set it and OPIK_WORKSPACE, or OPIK_URL_OVERRIDE for a server of your own.",
            )
        self._session = requests.Session()
        self._session.headers["Comet-Workspace"] = workspace or "default"
        if key:
            self._session.headers["Authorization"] = key
            # Otherwise a .netrc entry for the host would replace the header.
            self._session.auth = lambda request: request

    def write(self, method: str, path: str, key: str, items: Sequence[Json]) -> None:
        for batch in _batches(items):
            self._accepted(self._request(method, path, {key: SECRETS.json(batch)}))

    def read_trace(self, trace_id: str) -> Json | None:
        response = self._request("GET", f"traces/{trace_id}")
        if response.status_code == 404:
            return None
        with suppress(ValueError):
            if isinstance(stored := self._accepted(response).json(), dict):
                return stored
        raise ServiceError(f"{self._url} does not answer as Opik does.", "Check OPIK_URL_OVERRIDE.")

    def _request(self, method: str, path: str, body: Json | None = None) -> requests.Response:
        url = f"{self._url}/v1/private/{path}"
        for pause in (*_PAUSES, None):
            try:
                response = self._session.request(
                    method, url, json=body, timeout=(10, 30), allow_redirects=False
                )
            except (requests.RequestException, ValueError) as error:
                raise ServiceError(
                    f"{self._url} cannot be reached ({type(error).__name__})."
                ) from error
            if pause is None or (response.status_code != 429 and response.status_code < 500):
                break
            time.sleep(pause)
        return response

    def _accepted(self, response: requests.Response) -> requests.Response:
        if response.status_code < 300:
            return response
        refused = response.status_code in (401, 403)
        raise ServiceError(
            f"It answered {response.status_code}: {one_line(SECRETS.text(response.text), 200)}.",
            "Check OPIK_API_KEY and OPIK_WORKSPACE." if refused else "",
        )


def _stamp(out: Path) -> datetime:
    """The time in this run's ids: that of its first sending, for as long as Opik accepts it."""
    now = datetime.now(UTC)
    with suppress(ValueError, TypeError):
        first = datetime.fromisoformat(read_text(out / SENT).strip())
        if timedelta(0) <= now - first < _ID_LIFETIME:
            return first
    with suppress(ServiceError):
        write_atomically(out / SENT, now.isoformat())
    return now


def _batches(items: Sequence[Json]) -> Iterator[list[Json]]:
    batch: list[Json] = []
    size = 0
    for item in items:
        length = len(json.dumps(item))
        if batch and (len(batch) == _BATCH_ITEMS or size + length > _BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(item)
        size += length
    if batch:
        yield batch


def _losses(client: _Client, payloads: Sequence[Payload]) -> list[str]:
    lacking: list[tuple[Payload, list[str]]] = [(each, []) for each in payloads]
    for pause in (0, *_PAUSES):
        time.sleep(pause if lacking else 0)
        lacking = [
            (each, missing)
            for each, _ in lacking
            if (missing := _missing(each, client.read_trace(each.trace["id"])))
        ]
    return [
        f"Opik lacks {', '.join(missing)} of {one_line(each.trace['name'])}."
        for each, missing in lacking
    ]


def _missing(sent: Payload, stored: Json | None) -> list[str]:
    if stored is None:
        return ["the whole trace"]
    listed: list[Any] = stored.get("feedback_scores") or []
    values = {each.get("name"): each.get("value") for each in listed if isinstance(each, dict)}
    missing = [
        f"the score {score['name']}"
        for score in sent.scores
        if not isinstance(value := values.get(score["name"]), int | float)
        or abs(value - score["value"]) > 1e-3
    ]
    missing += [f"the {part}" for part in ("input", "output") if not stored.get(part)]
    spans = stored.get("span_count")
    if isinstance(spans, int) and spans < len(sent.spans):
        missing.append(f"{len(sent.spans) - spans} of the {len(sent.spans)} spans")
    elif spans is not None and "usage" in sent.spans[0] and not stored.get("usage"):
        missing.append("the token counts")
    return missing
