"""A Google login, which the runner renews so that no container needs its refresh token."""

import os
import re
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace

from fairtrial.agents import logins
from fairtrial.agents.base import Credential
from fairtrial.agents.clouds.tokens import unreachable
from fairtrial.agents.events import Fields
from fairtrial.errors import CredentialError, ProviderError
from fairtrial.guards.authorities import trusted
from fairtrial.guards.redaction import SECRETS
from fairtrial.guards.text import one_line
from fairtrial.records.base import Billing
from fairtrial.remedies import Remedy

TOKEN_URL = "https://oauth2.googleapis.com/token"
CLIENT_URL = (
    "https://raw.githubusercontent.com/google-gemini/gemini-cli/v{version}"
    "/packages/core/src/code_assist/oauth2.ts"
)
"""Only the client that made a login can renew it. Gemini CLI publishes its own in this file."""
NEW_LOGIN = (
    "sign in with `gemini` and, in CI, put the text of ~/.gemini/oauth_creds.json "
    "in GEMINI_OAUTH_CREDS"
)
MARGIN = 120
LONGEST = 3000
"""A token lasts an hour. Asking for more would renew it for every trial."""


class GoogleLogin:
    billing: Billing = "subscription"

    def __init__(
        self, saved: logins.Saved, template: Credential, version: str, environ: Mapping[str, str]
    ) -> None:
        self.source = saved.source
        self._saved = saved.fields
        self._credential = replace(template, secret=saved.fields.text("access_token"))
        self._expires = saved.fields.count("expiry_date") / 1000
        self._token_url = environ.get("FAIRTRIAL_GOOGLE_TOKEN_URL") or TOKEN_URL
        published = CLIENT_URL.format(version=version)
        self._client_url = environ.get("FAIRTRIAL_GOOGLE_CLIENT_URL") or published
        self._lock = threading.Lock()
        if not saved.fields.text("refresh_token"):
            self.issue(0)

    @property
    def secrets(self) -> Sequence[str]:
        names = ("access_token", "refresh_token", "id_token", "client_secret")
        return list(filter(None, [self._credential.secret, *map(self._saved.text, names)]))

    def issue(self, seconds: float) -> Credential:
        with self._lock:
            left = self._expires - time.time() if self._credential.secret else 0
            if self._saved.text("refresh_token"):
                if left < min(seconds + MARGIN, LONGEST):
                    self._renew()
            elif not self._credential.secret or (self._expires and left <= 0):
                raise self._refusal("has no live access token, and no refresh token")
            return self._credential

    def _renew(self) -> None:
        grant = {"grant_type": "refresh_token", "refresh_token": self._saved.text("refresh_token")}
        status, text = _request(self._token_url, {**grant, **self._client()})
        reply = Fields.parse(text)
        if status in (400, 401, 403):
            raise self._refusal(f"was refused by Google ({one_line(reply.text('error'), 80)})")
        if not reply.text("access_token"):
            cause = f"Google's token service answered {status} without a token."
            raise ProviderError(cause, Remedy.WAIT)
        SECRETS.add(reply.text("access_token"))
        self._credential = replace(self._credential, secret=reply.text("access_token"))
        self._expires = time.time() + reply.count("expires_in")

    def _client(self) -> dict[str, str]:
        names = ("client_id", "client_secret")
        if not all(map(self._saved.text, names)):
            status, source = _request(self._client_url)
            found = re.findall(r"""OAUTH_(CLIENT_ID|CLIENT_SECRET)\s*=\s*['"]([^'"]+)""", source)
            self._saved.raw.update({name.lower(): value for name, value in found})
            if not all(map(self._saved.text, names)):
                raise ProviderError(
                    f"Gemini CLI's OAuth client is not at {self._client_url} ({status}).",
                    f"Add its `client_id` and `client_secret` to {self.source}.",
                )
        return {name: self._saved.text(name) for name in names}

    def _refusal(self, reason: str) -> CredentialError:
        return CredentialError(
            f"The login in {self.source} {reason}.", f"To renew it, {NEW_LOGIN}."
        )


def _request(url: str, form: Mapping[str, str] | None = None) -> tuple[int, str]:
    import requests

    try:
        method = "POST" if form else "GET"
        reply = requests.request(
            method, url, data=form, timeout=30, allow_redirects=not form, verify=trusted(os.environ)
        )
    except requests.RequestException as error:
        cause = f"Cannot reach {url} to renew the Gemini login ({type(error).__name__})."
        raise unreachable(cause, error) from error
    return reply.status_code, reply.text
