"""The login for Google Cloud, from the file of application default credentials."""

import re
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from fairtrial.agents import logins
from fairtrial.agents.base import Credential, Login
from fairtrial.agents.clouds import tokens
from fairtrial.agents.clouds.tokens import Token
from fairtrial.agents.events import Fields
from fairtrial.errors import CredentialError
from fairtrial.guards.redaction import SECRETS

FILE = "GOOGLE_APPLICATION_CREDENTIALS"
FILE_TEXT = "GOOGLE_CREDENTIALS_JSON"
"""How the Action hands over that file."""
TOKEN = "CLOUDSDK_AUTH_ACCESS_TOKEN"
SCOPE = "https://www.googleapis.com/auth/cloud-platform"
TOKEN_URL = "https://oauth2.googleapis.com/token"
HOUR = 3600
REMEDY = (
    "In the Action, run google-github-actions/auth first. Elsewhere, run "
    f"`gcloud auth application-default login`, or set {FILE} or {TOKEN}."
)


def default_login(environ: Mapping[str, str], template: Credential) -> Login | None:
    """Return the login of the credentials file, if there is one."""
    saved = _saved(environ)
    if not saved:
        return None
    file = saved.fields
    if file.text("type") not in _GRANTS or (
        file.text("type") == "external_account" and not _identity(file["credential_source"])
    ):
        raise CredentialError(
            f"{saved.source} holds a kind of Google login that fairtrial cannot use.",
            f"Put what `gcloud auth print-access-token` prints in {TOKEN}.",
        )
    headers = file["credential_source"]["headers"]
    secrets = [*map(file.text, ("private_key", "refresh_token", "client_secret"))]
    secrets += map(headers.text, headers.raw)
    return tokens.TokenLogin(saved.source, template, partial(_token, file), secrets)


def _saved(environ: Mapping[str, str]) -> logins.Saved | None:
    named = logins.variable(environ, FILE)
    usual = logins.user_file(
        environ, "CLOUDSDK_CONFIG", ".config/gcloud", "application_default_credentials.json"
    )
    saved = logins.saved_login(environ, FILE_TEXT, Path(named) if named else usual)
    if named and not saved:
        raise CredentialError(f"{FILE} names {named}, which is missing or empty.", REMEDY)
    if saved and saved.source == FILE_TEXT:
        return logins.Saved(FILE, saved.fields)
    return saved


def _token(file: Fields) -> Token:
    token = _GRANTS[file.text("type")](file)
    if not (url := file.text("service_account_impersonation_url")):
        return token
    SECRETS.add(token.value)
    reply = tokens.ask(
        "Google's IAM",
        url,
        "Grant this identity roles/iam.workloadIdentityUser on the service account.",
        json={"scope": [SCOPE], "lifetime": f"{HOUR}s"},
        headers={"Authorization": f"Bearer {token.value}"},
    )
    return Token(reply.text("accessToken"), HOUR)


def _identity(source: Fields) -> tokens.Identity | None:
    """Return the identity of a federation file, if it is plain text on disk or JSON at a URL."""
    key = source["format"].text("subject_token_field_name")
    # Not a machine's own identity service, which speaks plain HTTP.
    if re.match(r"https://|http://(localhost|127\.0\.0\.1)(:\d+)?/", source.text("url")) and key:
        return partial(tokens.identity_at, source.text("url"), key, headers=source["headers"].raw)
    return None if key else tokens.file_identity(source.text("file"))


def _federated(file: Fields) -> Token:
    identity = _identity(file["credential_source"])
    form = {
        "grant_type": "urn:ietf:params:oauth:grant-type:token-exchange",
        "audience": file.text("audience"),
        "scope": SCOPE,
        "requested_token_type": "urn:ietf:params:oauth:token-type:access_token",
        "subject_token_type": file.text("subject_token_type"),
        "subject_token": identity() if identity else "",
    }
    fix = "Check that the workload identity provider admits this repository and event."
    return Token.of(tokens.ask("Google's token service", file.text("token_url"), fix, data=form))


def _service_account(file: Fields) -> Token:
    import jwt

    url, now = file.text("token_uri") or TOKEN_URL, int(time.time())
    fix = "Create a new key for the service account, and update the secret."
    claims = {"iss": file.text("client_email"), "scope": SCOPE, "aud": url}
    try:
        assertion = jwt.encode(
            {**claims, "iat": now, "exp": now + HOUR}, file.text("private_key"), "RS256"
        )
    except (jwt.PyJWTError, ValueError, TypeError, AttributeError):
        raise CredentialError("The Google login's `private_key` cannot be read.", fix) from None
    SECRETS.add(assertion)
    form = {"grant_type": tokens.JWT_BEARER, "assertion": assertion}
    return Token.of(tokens.ask("Google's token service", url, fix, data=form))


def _user(file: Fields) -> Token:
    form = {key: file.text(key) for key in ("client_id", "client_secret", "refresh_token")}
    form["grant_type"] = "refresh_token"
    url, fix = file.text("token_uri") or TOKEN_URL, "Run `gcloud auth application-default login`."
    return Token.of(tokens.ask("Google's token service", url, fix, data=form))


_GRANTS: Mapping[str, Callable[[Fields], Token]] = {
    "external_account": _federated,
    "service_account": _service_account,
    "authorized_user": _user,
}
