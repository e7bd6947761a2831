"""One repository's REST API, through PyGithub, with bounded waits and no blind reposts."""

import itertools
import os
import threading
import time
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from fairtrial import __version__
from fairtrial.errors import ServiceError
from fairtrial.github.event import Event
from fairtrial.guards.authorities import trusted
from fairtrial.guards.text import one_line

if TYPE_CHECKING:
    from github.Requester import Requester

TRIES = 3
LONGEST_WAIT = 90
"""Seconds that are worth waiting for a rate limit to end."""


class ApiError(ServiceError):
    def __init__(self, status: int | None, message: str, wait: float | None = None) -> None:
        start = f"GitHub answered {status}" if status else "GitHub cannot be reached"
        super().__init__(f"{start} ({one_line(message, 200)}).")
        self.status = status
        self.wait = wait
        """Seconds until a rate limit ends. None for any other error."""

    @property
    def uncertain(self) -> bool:
        """Whether the request may have taken effect all the same."""
        return self.status is None or self.status >= 500

    @property
    def forbidden(self) -> bool:
        """GitHub answers 404 for what a token may not even see."""
        return self.status in (401, 403, 404) and self.wait is None


class Api:
    """Thread-safe."""

    def __init__(self, event: Event, token: str) -> None:
        self._url = event.api_url
        self._repository = f"/repos/{event.repository}/"
        self._token = token
        self._lock = threading.Lock()

    def call(self, verb: str, path: str, body: object = None, *, repeatable: bool = True) -> Any:
        """`path` is under the repository unless it starts with a slash."""
        return self._patiently(verb, path, body, repeatable)[1]

    def find(self, path: str) -> Any:
        """None if there is no such thing."""
        try:
            return self.call("GET", path)
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    def pages(self, path: str) -> Iterator[Any]:
        for page in itertools.count(1):
            headers, items = self._patiently("GET", f"{path}?per_page=100&page={page}", None, True)
            yield from items
            if 'rel="next"' not in headers.get("link", ""):
                return

    def _patiently(self, verb: str, path: str, body: object, repeatable: bool) -> tuple[Any, Any]:
        for tried in range(1, TRIES):
            try:
                return self._send(verb, path, body)
            except ApiError as error:
                wait = tried if error.uncertain and repeatable else error.wait
                if wait is None or wait > LONGEST_WAIT:
                    raise
                time.sleep(wait)
        return self._send(verb, path, body)

    def _send(self, verb: str, path: str, body: object) -> tuple[Any, Any]:
        from github import GithubException

        if not self._token:
            raise ApiError(401, "the `github-token` input is empty")
        url = path if path.startswith("/") else self._repository + path
        try:
            with self._lock:
                return self._requester.requestJsonAndCheck(verb, url, input=body)
        except GithubException as error:
            data = error.data if isinstance(error.data, dict) else {}
            message = str(data.get("message") or "no message")
            wait = _rate_limit_wait(error.status, error.headers or {}, message)
            raise ApiError(error.status, message, wait) from None
        except (OSError, ValueError, RuntimeError) as error:  # No reply, no JSON, a bad redirect.
            raise ApiError(None, type(error).__name__) from None

    @cached_property
    def _requester(self) -> "Requester":
        from github import Auth, Github

        # PyGithub's own retries would repost a comment after a 502, and sleep for up to an hour.
        return Github(
            base_url=self._url,
            auth=Auth.Token(self._token),
            user_agent=f"fairtrial/{__version__}",
            timeout=30,
            retry=None,
            verify=trusted(os.environ),
            seconds_between_requests=None,
            seconds_between_writes=None,
        ).requester


def _rate_limit_wait(status: int, headers: Mapping[str, str], message: str) -> float | None:
    if status not in (403, 429):
        return None
    if headers.get("retry-after", "").isdigit():
        return float(headers["retry-after"])
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdigit():
        return max(0, int(reset) - time.time()) + 1
    return 60 if status == 429 or "rate limit" in message.lower() else None
