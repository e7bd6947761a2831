"""The logins for Microsoft Foundry and Azure OpenAI."""

import json
import re
import shutil
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from urllib.parse import quote, urlsplit

from fairtrial.agents import logins
from fairtrial.agents.base import Credential, Login
from fairtrial.agents.clouds import tokens
from fairtrial.agents.events import Fields
from fairtrial.agents.provider_errors import excerpt
from fairtrial.errors import CredentialError

OPENAI_KEYS = ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN")
RESOURCE = "https://cognitiveservices.azure.com"
AUTHORITY = "https://login.microsoftonline.com"
AUDIENCE = "api://AzureADTokenExchange"
PRINCIPALS_TEXT = "AZURE_PRINCIPALS_JSON"
"""How the Action hands over the file in which azure/login leaves its service principal."""
LOG_IN = "In the Action, run azure/login first. Elsewhere, run `az login`"
_HOSTS = re.compile(r".+\.(openai|cognitiveservices|services\.ai)\.azure\.(com|us|cn)")


@dataclass(frozen=True)
class _Principal:
    source: str
    tenant: str
    client: str
    secret: str = field(repr=False)


def is_azure(url: str) -> bool:
    """Return whether an address is that of an Azure resource with models."""
    return bool(_HOSTS.fullmatch(urlsplit(url).hostname or ""))


def openai_login(environ: Mapping[str, str], url: str) -> Login | None:
    """Return the login for Azure OpenAI: a key, a given token, or one from Entra."""
    for name in OPENAI_KEYS:
        if key := logins.variable(environ, name):
            return logins.key_login(name, key, url, cloud="azure")
    return entra_login(environ, Credential(endpoint=url, details={"cloud": "azure"}))


def entra_login(environ: Mapping[str, str], template: Credential) -> Login | None:
    """Return the login of a service principal, or else that of the `az` command."""
    if principal := _named_principal(environ) or _saved_principal(environ):
        identity = tokens.file_identity(
            logins.variable(environ, "AZURE_FEDERATED_TOKEN_FILE")
        ) or tokens.github_identity(environ, AUDIENCE)
        if principal.secret or identity:
            authority = logins.variable(environ, "AZURE_AUTHORITY_HOST") or AUTHORITY
            fetch = partial(_granted, authority, principal, identity)
            return tokens.TokenLogin(principal.source, template, fetch, [principal.secret])
    profile = logins.user_file(environ, "AZURE_CONFIG_DIR", ".azure", "azureProfile.json")
    program = shutil.which("az", path=environ.get("PATH", ""))
    saved = logins.saved_login(environ, None, profile) if program else None
    if program and saved and saved.fields.each("subscriptions"):
        return tokens.TokenLogin("az login", template, partial(_from_az, program, environ))
    if principal:
        raise CredentialError(
            f"The Azure application of {principal.source} has no secret and no OIDC identity.",
            f"Set AZURE_CLIENT_SECRET or, in the Action, {tokens.ALLOW_OIDC}.",
        )
    return None


def _named_principal(environ: Mapping[str, str]) -> _Principal | None:
    names = ("AZURE_TENANT_ID", "AZURE_CLIENT_ID", "AZURE_CLIENT_SECRET")
    tenant, client, secret = (logins.variable(environ, name) for name in names)
    return _Principal("AZURE_CLIENT_ID", tenant, client, secret) if tenant and client else None


def _saved_principal(environ: Mapping[str, str]) -> _Principal | None:
    """Return whom azure/login logged in last. Its own OIDC token is good for minutes only."""
    with suppress(ValueError):
        entries = json.loads(logins.variable(environ, PRINCIPALS_TEXT).removeprefix("\ufeff"))
        for entry in reversed(Fields({"entries": entries}).each("entries")):
            if entry.text("tenant") and entry.text("client_id"):
                fields = map(entry.text, ("tenant", "client_id", "client_secret"))
                return _Principal("azure/login", *fields)
    return None


def _granted(
    authority: str, principal: _Principal, identity: tokens.Identity | None
) -> tokens.Token:
    form = {
        "grant_type": "client_credentials",
        "client_id": principal.client,
        "scope": f"{RESOURCE}/.default",
    }
    if identity and not principal.secret:
        form["client_assertion_type"] = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
        form["client_assertion"] = identity()
        fix = "Give the application a federated credential for this repository and event."
    else:
        form["client_secret"] = principal.secret
        fix = "Create a new client secret for the application, and log in with it."
    origin = authority if "://" in authority else f"https://{authority}"
    url = logins.below(origin, f"/{quote(principal.tenant, safe='')}/oauth2/v2.0/token")
    return tokens.Token.of(tokens.ask("Microsoft Entra", url, fix, data=form))


def _from_az(program: str, environ: Mapping[str, str]) -> tokens.Token:
    argv = [program, "account", "get-access-token", "--resource", RESOURCE, "--output", "json"]
    try:
        done = subprocess.run(
            argv, env=environ, stdin=subprocess.DEVNULL, capture_output=True, timeout=120
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        cause = f"`az` gave no token ({type(error).__name__})."
        raise CredentialError(cause, "Check that `az account get-access-token` works.") from None
    if done.returncode:
        said = excerpt(done.stderr.decode(errors="replace")).rstrip(".")
        raise CredentialError(f"`az` gave no token: {said}.", "Run `az login` again.")
    reply = Fields.parse(done.stdout)
    # `az` hands out its cached token until five minutes before the end.
    left = reply.count("expires_on") - time.time() if reply.count("expires_on") else 300
    return tokens.Token(reply.text("accessToken"), left)
