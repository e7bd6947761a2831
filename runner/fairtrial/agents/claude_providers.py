"""Who serves Claude Code's model: Anthropic, Amazon Bedrock, Vertex AI or Microsoft Foundry."""

import re
from collections.abc import Callable, Mapping

from fairtrial.agents import logins
from fairtrial.agents.base import Credential, Login, Settings
from fairtrial.agents.clouds import anthropic, aws, azure, google
from fairtrial.agents.events import Fields
from fairtrial.errors import ConfigError, CredentialError

BEDROCK, VERTEX, FOUNDRY = (f"CLAUDE_CODE_USE_{each}" for each in ("BEDROCK", "VERTEX", "FOUNDRY"))
KEY, TOKEN = "ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"
FOUNDRY_KEY, FOUNDRY_TOKEN = "ANTHROPIC_FOUNDRY_API_KEY", "ANTHROPIC_FOUNDRY_AUTH_TOKEN"
URL_VARIABLES = {
    "": "ANTHROPIC_BASE_URL",
    BEDROCK: "ANTHROPIC_BEDROCK_BASE_URL",
    VERTEX: "ANTHROPIC_VERTEX_BASE_URL",
    FOUNDRY: "ANTHROPIC_FOUNDRY_BASE_URL",
}
"""By the variable that switches a cloud on."""
LOGIN_COMMANDS = ("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh")
"""Settings that would fetch a credential from inside the trial."""


def own_login(settings: Settings, environ: Mapping[str, str], url: str) -> Login | None:
    """Return the API login for Anthropic, or for a gateway that speaks its protocol."""
    name = logins.key_variable(settings, environ, KEY, anthropic.BEARER)
    if not name:
        return None if settings.api_key_env else anthropic.federation(environ, url)
    key = logins.variable(environ, name)
    is_key = key.startswith("sk-ant-") and not key.startswith(logins.CLAUDE_TOKEN_PREFIX)
    if name == KEY or is_key:
        return logins.key_login(name, key, url, variable=KEY)
    return anthropic.given_token(environ, name, url)


def cloud_login(settings: Settings, environ: Mapping[str, str]) -> Login | None:
    """Return the login for the cloud that is switched on, or None if none is."""
    chosen = [name for name in _CLOUDS if _is_on(settings.env.get(name, ""))]
    if chosen and settings.auth == "oauth":
        raise ConfigError(f"{chosen[0]} contradicts `auth: oauth`.", "Remove one of them.")
    if not (chosen or settings.api_key_env or settings.auth == "oauth"):
        chosen = [name for name in _CLOUDS if _is_on(environ.get(name, ""))]
    if len(chosen) > 1:
        raise ConfigError(f"{' and '.join(chosen)} are both set.", "Keep one of them.")
    if not chosen:
        return None
    title, find, remedy = _CLOUDS[chosen[0]]
    if login := find(settings, environ):
        return login
    raise CredentialError(
        f"{chosen[0]} is set, but there is no credential for {title}.",
        f"Set {settings.api_key_env}." if settings.api_key_env else remedy,
    )


def routing(credential: Credential) -> dict[str, str]:
    """Return the variables that take Claude Code to its provider, and those that must be empty."""
    details, cloud = credential.details, credential.details.get("cloud", "")
    env = dict.fromkeys([*_CLOUDS, KEY, anthropic.BEARER], "")
    env[URL_VARIABLES[cloud]] = credential.endpoint
    if cloud:
        env[cloud] = "1"
    if cloud == BEDROCK:
        env |= {"AWS_REGION": details["region"], "AWS_EC2_METADATA_DISABLED": "true"}
    elif cloud == VERTEX:
        env |= {"CLOUD_ML_REGION": details["region"], "METADATA_SERVER_DETECTION": "none"}
        env |= {"ANTHROPIC_VERTEX_PROJECT_ID": details["project"]}
        env |= {"CLAUDE_CODE_SKIP_VERTEX_AUTH": "1"}
    elif cloud == FOUNDRY:
        env |= dict.fromkeys(["ANTHROPIC_FOUNDRY_RESOURCE", FOUNDRY_KEY, FOUNDRY_TOKEN], "")
    if details.get("beta"):
        env["ANTHROPIC_BETAS"] = details["beta"]
    if credential.aws:  # No gateway signs for it.
        keys = {aws.KEY_ID: credential.aws["key_id"], aws.SESSION: credential.aws["session"]}
        return env | keys | {aws.SECRET_KEY: credential.secret, aws.API_KEY: ""}
    return env | {details.get("variable", TOKEN): credential.secret}


def pinned(routing: Mapping[str, str]) -> dict[str, object]:
    """Return settings that hold it to its routing. They omit a subscription's token."""
    env = {name: value for name, value in routing.items() if name != TOKEN}
    return {"env": env, **dict.fromkeys(LOGIN_COMMANDS, "")}


def overruled(settings_text: str) -> list[str]:
    """Return what a project's settings say about the provider, which a trial does not follow."""
    file = Fields.parse(settings_text.removeprefix("\ufeff"))
    return [
        *(name for name in _CLOUDS if _is_on(str(file["env"].raw.get(name, "")))),
        *(name for name in URL_VARIABLES.values() if file["env"].text(name)),
        *(key for key in LOGIN_COMMANDS if file.text(key)),
    ]


def _is_on(value: str) -> bool:
    return value.strip().lower() in ("1", "true", "yes", "on")


def _name(environ: Mapping[str, str], *variables: str) -> str:
    """Return the first of these that is set. It becomes part of an address."""
    for variable in variables:
        if value := logins.variable(environ, variable):
            if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9-]*", value):
                raise ConfigError(
                    f"{variable} is not a plain name.", "Give only letters, digits and hyphens."
                )
            return value
    return ""


def _given(
    settings: Settings, environ: Mapping[str, str], url: str, details: Mapping[str, str], usual: str
) -> Login | None:
    name = logins.key_variable(settings, environ, usual)
    return logins.key_login(name, logins.variable(environ, name), url, **details) if name else None


def _bedrock(settings: Settings, environ: Mapping[str, str]) -> Login | None:
    region = _name(environ, "AWS_REGION", "AWS_DEFAULT_REGION")
    if not region:
        raise CredentialError("Amazon Bedrock needs a region.", "Set AWS_REGION.")
    usual = f"https://bedrock-runtime.{region}.amazonaws.com"
    url = logins.endpoint(settings, environ, usual, URL_VARIABLES[BEDROCK])
    details = {"cloud": BEDROCK, "variable": aws.API_KEY, "region": region}
    login = _given(settings, environ, url, details, aws.API_KEY)
    return login if login or settings.api_key_env else aws.access_keys(environ, url, details)


def _vertex(settings: Settings, environ: Mapping[str, str]) -> Login | None:
    projects = ("ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT")
    project = next(filter(None, (logins.variable(environ, name) for name in projects)), "")
    if not project:
        raise CredentialError("Vertex AI needs a project.", f"Set {projects[0]}.")
    region = _name(environ, "CLOUD_ML_REGION") or "us-east5"
    hosts = {"global": "aiplatform", "us": "aiplatform.us.rep", "eu": "aiplatform.eu.rep"}
    usual = f"https://{hosts.get(region, f'{region}-aiplatform')}.googleapis.com/v1"
    url = logins.endpoint(settings, environ, usual, URL_VARIABLES[VERTEX])
    details = {"cloud": VERTEX, "variable": anthropic.BEARER, "region": region, "project": project}
    login = _given(settings, environ, url, details, google.TOKEN)
    if login or settings.api_key_env:
        return login
    return google.default_login(environ, Credential(endpoint=url, details=details))


def _foundry(settings: Settings, environ: Mapping[str, str]) -> Login | None:
    resource = _name(environ, "ANTHROPIC_FOUNDRY_RESOURCE")
    usual = resource and f"https://{resource}.services.ai.azure.com/anthropic"
    url = logins.endpoint(settings, environ, usual, URL_VARIABLES[FOUNDRY])
    if not url:
        raise CredentialError(
            "Microsoft Foundry needs a resource.", "Set ANTHROPIC_FOUNDRY_RESOURCE."
        )
    as_key, as_token = (
        {"cloud": FOUNDRY, "variable": name} for name in (FOUNDRY_KEY, FOUNDRY_TOKEN)
    )
    login = _given(settings, environ, url, as_key, FOUNDRY_KEY)
    if login or settings.api_key_env:
        return login
    login = _given(settings, environ, url, as_token, FOUNDRY_TOKEN)
    return login or azure.entra_login(environ, Credential(endpoint=url, details=as_token))


_CLOUDS: Mapping[str, tuple[str, Callable[[Settings, Mapping[str, str]], Login | None], str]] = {
    BEDROCK: ("Amazon Bedrock", _bedrock, aws.REMEDY),
    VERTEX: ("Vertex AI", _vertex, google.REMEDY),
    FOUNDRY: ("Microsoft Foundry", _foundry, f"{azure.LOG_IN}, or set {FOUNDRY_KEY}."),
}
