"""Sends a run to Opik through its REST API, and reads it back to see what arrived."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import requests
from pydantic import BaseModel, OnErrorOmit, StrictFloat

from fairtrial.errors import FairtrialError, ServiceError
from fairtrial.formats.opik.payload import Json, Payload, payload
from fairtrial.guards.authorities import trusted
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


class _StoredScore(BaseModel):
    name: str
    value: StrictFloat


class _StoredTrace(BaseModel):
    """The parts of a trace that are checked when it is read back."""

    input: Any = None
    output: Any = None
    usage: Any = None
    span_count: Any = None
    feedback_scores: list[OnErrorOmit[_StoredScore]] | None = None


def send(out: Path, run: Run, environ: Mapping[str, str]) -> list[str]:
    """Send a run to Opik, and return warnings: Opik's trouble never fails a run."""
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
    if len(losses) > _MOST_WARNINGS:
        others = len(losses) - _MOST_WARNINGS
        losses = [*losses[:_MOST_WARNINGS], f"It lacks parts of {others} more traces."]
    return [*losses, again] if losses else []


class _Client:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self._url = (environ.get("OPIK_URL_OVERRIDE", "").strip() or CLOUD).rstrip("/")
        key = environ.get("OPIK_API_KEY", "").strip()
        workspace = environ.get("OPIK_WORKSPACE", "").strip()
        if self._url == CLOUD and not key:
            raise ServiceError(
                "OPIK_API_KEY is not set.",
                "Set it and OPIK_WORKSPACE, or OPIK_URL_OVERRIDE for a server of your own.",
            )
        self._trusted = trusted(environ)
        self._session = requests.Session()
        self._session.headers["Comet-Workspace"] = workspace or "default"
        if key:
            self._session.headers["Authorization"] = key
            # Otherwise a .netrc entry for the host would replace the header.
            self._session.auth = lambda request: request

    def write(self, method: str, path: str, key: str, items: Sequence[Json]) -> None:
        for batch in _batches(items):
            self._accepted(self._request(method, path, {key: SECRETS.json(batch)}))

    def read_trace(self, trace_id: str) -> _StoredTrace | None:
        response = self._request("GET", f"traces/{trace_id}")
        if response.status_code == 404:
            return None
        with suppress(ValueError):
            return _StoredTrace.model_validate(self._accepted(response).json())
        raise ServiceError(f"{self._url} does not answer as Opik does.", "Check OPIK_URL_OVERRIDE.")

    def _request(self, method: str, path: str, body: Json | None = None) -> requests.Response:
        url = f"{self._url}/v1/private/{path}"
        for pause in (*_PAUSES, None):
            try:
                response = self._session.request(
                    method,
                    url,
                    json=body,
                    timeout=(10, 30),
                    allow_redirects=False,
                    verify=self._trusted,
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
    """Return the time for this run's ids: that of its first sending, while Opik accepts it."""
    now = datetime.now(UTC)
    with suppress(ValueError, TypeError):
        first = datetime.fromisoformat(read_text(out / SENT).strip())
        if timedelta(0) <= now - first < _ID_LIFETIME:
            return first
    with suppress(ServiceError):
        write_atomically(out / SENT, now.isoformat())
    return now


def _batches(items: Sequence[Json]) -> Iterator[list[Json]]:
    """Split items into batches that are small enough for one request."""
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
    """Read the traces back, and return a warning for each that stays incomplete."""
    lacking: list[tuple[Payload, list[str]]] = [(each, []) for each in payloads]
    for pause in (0, *_PAUSES):
        if not lacking:
            break
        time.sleep(pause)
        unconfirmed, lacking = lacking, []
        for sent, _ in unconfirmed:
            if missing := _missing(sent, client.read_trace(sent.trace["id"])):
                lacking.append((sent, missing))
    return [
        f"Opik lacks {', '.join(missing)} of {one_line(each.trace['name'])}."
        for each, missing in lacking
    ]


def _missing(sent: Payload, stored: _StoredTrace | None) -> list[str]:
    """List the parts of a sent trace that the stored one lacks."""
    if stored is None:
        return ["the whole trace"]
    missing = []
    values = {score.name: score.value for score in stored.feedback_scores or []}
    for score in sent.scores:
        value = values.get(score["name"])
        if value is None or abs(value - score["value"]) > 1e-3:
            missing.append(f"the score {score['name']}")
    if not stored.input:
        missing.append("the input")
    if not stored.output:
        missing.append("the output")
    spans = stored.span_count
    if isinstance(spans, int) and spans < len(sent.spans):
        missing.append(f"{len(sent.spans) - spans} of the {len(sent.spans)} spans")
    elif spans is not None and "usage" in sent.spans[0] and not stored.usage:
        missing.append("the token counts")
    return missing
