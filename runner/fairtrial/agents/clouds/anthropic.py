"""Bearer tokens for Anthropic's own API: a given one, or one from its identity federation."""

from collections.abc import Mapping

from fairtrial.agents import logins
from fairtrial.agents.base import Credential, Login
from fairtrial.agents.clouds import tokens
from fairtrial.errors import CredentialError

BEARER = "ANTHROPIC_AUTH_TOKEN"
RULE = "ANTHROPIC_FEDERATION_RULE_ID"
AUDIENCE = "https://api.anthropic.com"
OAUTH_BETA = "oauth-2025-04-20"
"""The API takes an OAuth token only together with this flag."""
FEDERATION_BETA = "oidc-federation-2026-04-01"
_IDS = ("federation_rule_id", "organization_id", "service_account_id", "workspace_id")


def given_token(environ: Mapping[str, str], name: str, url: str) -> Login:
    """Return the login for a bearer token. One from federation looks like a subscription's."""
    token = logins.variable(environ, name)
    if token == logins.variable(environ, "CLAUDE_CODE_OAUTH_TOKEN"):
        raise CredentialError(
            f"{name} holds the subscription token of CLAUDE_CODE_OAUTH_TOKEN.", f"Unset {name}."
        )
    beta = OAUTH_BETA if token.startswith(logins.CLAUDE_TOKEN_PREFIX) else ""
    details = {"variable": BEARER, "beta": beta}
    return logins.FixedLogin(Credential("api", logins.one_token(name, token), url, details), name)


def federation(environ: Mapping[str, str], url: str) -> Login | None:
    """Return the login that trades the runner's OIDC identity for tokens, if a rule is named."""
    given = {key: logins.variable(environ, f"ANTHROPIC_{key.upper()}") for key in _IDS}
    ids = {key: value for key, value in given.items() if value}
    if "federation_rule_id" not in ids:
        return None
    if "organization_id" not in ids:
        raise CredentialError(
            f"{RULE} is set without its organisation.", "Set ANTHROPIC_ORGANIZATION_ID."
        )
    fixed = logins.variable(environ, "ANTHROPIC_IDENTITY_TOKEN")
    identity = (
        tokens.file_identity(logins.variable(environ, "ANTHROPIC_IDENTITY_TOKEN_FILE"))
        or ((lambda: fixed) if fixed else None)
        or tokens.github_identity(environ, AUDIENCE)
    )
    if identity is None:
        raise CredentialError(
            f"{RULE} is set, but the runner has no OIDC identity.",
            f"In the Action, {tokens.ALLOW_OIDC}. Elsewhere, set ANTHROPIC_IDENTITY_TOKEN_FILE.",
        )

    def fetch() -> tokens.Token:
        reply = tokens.ask(
            "Anthropic's federation",
            logins.below(url, "/v1/oauth/token"),
            f"Check that the rule in {RULE} admits this repository and event.",
            json={"grant_type": tokens.JWT_BEARER, "assertion": identity(), **ids},
            headers={"anthropic-beta": f"{OAUTH_BETA},{FEDERATION_BETA}"},
        )
        return tokens.Token.of(reply)

    template = Credential(endpoint=url, details={"variable": BEARER, "beta": OAUTH_BETA})
    return tokens.TokenLogin(RULE, template, fetch, [fixed])
