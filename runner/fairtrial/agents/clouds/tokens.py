"""Short-lived tokens: asking a service for one, and renewing it before it expires."""

import os
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from fairtrial.agents import logins
from fairtrial.agents.base import Credential
from fairtrial.agents.events import Fields
from fairtrial.agents.provider_errors import excerpt
from fairtrial.errors import CredentialError, FairtrialError, ProviderError
from fairtrial.guards.authorities import trusted
from fairtrial.guards.redaction import SECRETS
from fairtrial.records.base import Billing
from fairtrial.remedies import Remedy

JWT_BEARER = "urn:ietf:params:oauth:grant-type:jwt-bearer"
ALLOW_OIDC = "give the job `permissions: {id-token: write}`"
SHORTEST_USE = 60
"""Seconds. A token with less left is not handed out when its renewal has failed."""

Identity = Callable[[], str]
"""Returns a fresh OIDC token that says who the runner is."""


@dataclass(frozen=True)
class Token:
    value: str = field(repr=False)
    seconds: float

    @classmethod
    def of(cls, reply: Fields) -> "Token":
        """Read an OAuth token response."""
        return cls(reply.text("access_token"), reply.count("expires_in") or 300)


class TokenLogin:
    """An API login whose token is fetched when first needed, and again at half of its life."""

    billing: Billing = "api"

    def __init__(
        self,
        source: str,
        template: Credential,
        fetch: Callable[[], Token],
        secrets: Sequence[str] = (),
    ) -> None:
        self.source = source
        self.secrets = list(filter(None, secrets))
        self._template = template
        self._fetch = fetch
        self._lock = threading.Lock()
        self._token = ""
        self._stale = self._expires = 0.0

    def issue(self, seconds: float) -> Credential:
        return replace(self._template, billing="api", secret=self._current(), renew=self._current)

    def _current(self) -> str:
        with self._lock:
            if time.time() >= self._stale:
                try:
                    self._renew()
                except FairtrialError:
                    if time.time() + SHORTEST_USE >= self._expires:
                        raise
            return self._token

    def _renew(self) -> None:
        began, token = time.time(), self._fetch()
        SECRETS.add(token.value)
        if not token.value:
            raise ProviderError(f"The login in {self.source} was granted no token.", Remedy.WAIT)
        self._token = logins.one_token(self.source, token.value)
        self._stale, self._expires = began + token.seconds / 2, began + token.seconds


def ask(service: str, url: str, fix: str, method: str = "POST", **request: Any) -> Fields:
    """Return a token service's JSON reply. `fix` is for a user whom it refuses."""
    import requests

    try:
        reply = requests.request(
            method,
            url,
            auth=lambda request: request,  # Or a login in ~/.netrc would replace ours.
            allow_redirects=False,
            timeout=30,
            verify=trusted(os.environ),
            **request,
        )
    except requests.RequestException as error:
        cause = f"Cannot reach {service} at {urlsplit(url).hostname} ({type(error).__name__})."
        raise unreachable(cause, error) from None
    fields, status = Fields.parse(reply.content), reply.status_code
    if status == 200:
        return fields
    said = fields.text("error_description") or fields["error"].text("message")
    said = excerpt(said or fields.text("error") or "no reason given").rstrip(".")
    if status in (408, 429) or status >= 500:
        raise ProviderError(f"{service} answered {status}: {said}.", Remedy.WAIT)
    raise CredentialError(f"{service} refused the login ({status}): {said}.", fix)


def unreachable(cause: str, error: Exception) -> ProviderError:
    """Return the error for a request that got no reply, with the fix that suits the reason."""
    from requests.exceptions import ProxyError, SSLError

    blocked = isinstance(error, SSLError | ProxyError)
    return ProviderError(cause, Remedy.CHECK_PROXY if blocked else Remedy.CHECK_NETWORK)


def github_identity(environ: Mapping[str, str], audience: str) -> Identity | None:
    """Return the job's OIDC identity, if GitHub lets it have one."""
    url = logins.variable(environ, "ACTIONS_ID_TOKEN_REQUEST_URL")
    token = logins.variable(environ, "ACTIONS_ID_TOKEN_REQUEST_TOKEN")
    if not (url and token):
        return None
    SECRETS.add(token)
    headers = {"Authorization": f"Bearer {token}"}
    return lambda: identity_at(url, "value", headers=headers, params={"audience": audience})


def identity_at(url: str, key: str, **request: Any) -> str:
    """Fetch an OIDC token, which is the `key` of a JSON reply."""
    fix = f"Log in within this job, and {ALLOW_OIDC}."
    identity = ask("The OIDC issuer", url, fix, "GET", **request).text(key)
    SECRETS.add(identity)
    return identity


def file_identity(path: str) -> Identity | None:
    """Return the identity in a file, which is read each time since its owner replaces it."""

    def read() -> str:
        try:
            identity = Path(path).read_text("utf-8-sig", "replace").strip()
        except OSError as error:
            cause = f"Cannot read the OIDC token in {path}: {error.strerror}."
            raise CredentialError(cause, "Check the path and its permissions.") from error
        SECRETS.add(identity)
        return identity

    return read if path else None
