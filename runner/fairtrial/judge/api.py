"""A judge behind a model API, called from the runner's own process.

A server that rejects the schema or `max_completion_tokens` is asked without it. A request that it
refuses for another reason is not sent again, and nor is one whose reply was cut off or declined.
"""

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from fairtrial.agents.base import Credential
from fairtrial.agents.clouds import anthropic
from fairtrial.agents.clouds.variables import visible_to
from fairtrial.agents.logins import FixedLogin
from fairtrial.agents.prices import Price, priced
from fairtrial.agents.provider_errors import excerpt, provider_failure
from fairtrial.config.suite import JudgeSetup
from fairtrial.errors import ConfigError, CredentialError, ProviderError
from fairtrial.guards.authorities import trusted
from fairtrial.guards.redaction import SECRETS
from fairtrial.judge.backends import Response, RunInSandbox
from fairtrial.judge.dialects import DIALECTS, Json
from fairtrial.judge.replies import reply_schema
from fairtrial.records.failure import Cause, Failure
from fairtrial.records.judgement import Dimension
from fairtrial.records.trace import Trace

if TYPE_CHECKING:
    import requests

CONNECT_SECONDS = 15

# What a request can do without, and how a server that does not take it says so.
_OPTIONAL = {
    "schema": re.compile(r"response_format|json_schema|output_config\.format|output format", re.I),
    "cap": re.compile(r"max_completion_tokens|max_tokens"),
}
_WORTH_SENDING_AGAIN = (408, 409, 429)


class ApiBackend:
    def __init__(
        self, setup: JudgeSetup, environ: Mapping[str, str], prices: Mapping[str, Price]
    ) -> None:
        settings = setup.settings
        self._setup = setup
        self._dialect = DIALECTS[settings.agent]
        self._prices = prices
        self._refused: frozenset[str] = frozenset()
        if not settings.model:
            raise ConfigError(
                f"The {settings.agent} judge has no model.", "Set `judge.model`, or pass --model."
            )
        if settings.auth == "oauth":
            raise ConfigError(
                f"The {settings.agent} judge cannot use a subscription.",
                "Remove `auth: oauth`, or judge with `agent: claude` or `agent: codex`.",
            )
        environ = visible_to(settings, {**environ, **setup.env})
        base = settings.base_url or environ.get(self._dialect.url_variable)
        base = (base or self._dialect.default_url).strip()
        if not re.match(r"https?://[^/\s]", base):
            raise ConfigError(
                f"The judge's base URL {base!r} is no URL.", "Start it with https:// or http://."
            )
        start, mark, query = base.partition("?")
        self._url = f"{self._dialect.url(start.rstrip('/'))}{mark}{query}"
        variable = settings.api_key_env or self._dialect.key_variable
        other = None if settings.api_key_env else self._dialect.other_login(environ, base)
        self._login = other or FixedLogin(Credential("api", _key(variable, environ)), variable)
        SECRETS.add(*self._login.secrets)
        self._trusted = trusted(environ)

    def ask(self, prompt: str, dimensions: Sequence[Dimension], room: RunInSandbox) -> Response:
        import requests

        try:
            reply = self._negotiate(prompt, dimensions)
        except requests.ReadTimeout:
            return _failed("timeout", f"No reply within {self._setup.seconds:g} s")
        except requests.RequestException as error:
            return _unreachable(self._url.partition("?")[0], error)
        except ProviderError as error:
            return _failed("provider", error.cause)
        return self._read(reply) if reply.status_code == 200 else _refusal(reply)

    def _negotiate(self, prompt: str, dimensions: Sequence[Dimension]) -> "requests.Response":
        """Asks again, and from then on, without each optional part that the server refuses."""
        without = self._refused
        while True:
            schema = None if "schema" in without else reply_schema(dimensions, strict=True)
            body = self._dialect.request(self._setup, prompt, schema)
            if "cap" in without:
                body.pop("max_completion_tokens", None)
            reply = self._post(body)
            complaint = reply.text if reply.status_code in (400, 422) else ""
            named = {part for part, words in _OPTIONAL.items() if words.search(complaint)}
            if named <= without:
                return reply
            without = self._refused = without | named

    def _post(self, body: Json) -> "requests.Response":
        import requests

        credential = self._login.issue(self._setup.seconds)
        headers = self._dialect.headers(credential.secret)
        if credential.details.get("variable") == anthropic.BEARER:
            del headers["x-api-key"]
            headers["Authorization"] = f"Bearer {credential.secret}"
        if beta := credential.details.get("beta"):
            headers["anthropic-beta"] = beta
        return requests.post(
            self._url,
            json=body,
            headers=headers,
            auth=lambda request: request,  # Or a login in ~/.netrc would replace the key.
            verify=self._trusted,
            allow_redirects=False,  # They would carry the key to another host.
            timeout=(CONNECT_SECONDS, self._setup.seconds),
        )

    def _read(self, reply: "requests.Response") -> Response:
        try:
            trace = self._dialect.read(reply.json())
        except (ValueError, LookupError, TypeError, AttributeError):
            return _failed("provider", f"Not a model's response: {reply.text}")
        # A gateway's alias may have no price, where the model behind it has one.
        for model in (trace.model, self._setup.settings.model):
            trace.usage = priced(trace.usage, model, self._prices, [trace.usage])
        return Response(trace)


def _key(variable: str, environ: Mapping[str, str]) -> str:
    key = environ.get(variable, "").strip()
    SECRETS.add(key)
    if not key:
        raise CredentialError(
            f"The judge needs an API key, and {variable} is not set or is empty.",
            "Set it, or name another variable in `judge.api_key_env`. "
            "For a server that needs no key, set it to `none`.",
        )
    if not re.fullmatch(r"[!-~]+", key):
        raise CredentialError(
            f"{variable} holds a space or a character that no API key has.", "Copy the key again."
        )
    if key.startswith("sk-ant-oat"):
        raise CredentialError(
            f"{variable} holds a subscription token, which only Claude Code may use.",
            "Give it an API key, or judge with `agent: claude`. A token from OIDC federation "
            "belongs in ANTHROPIC_AUTH_TOKEN.",
        )
    return key


def _refusal(reply: "requests.Response") -> Response:
    status, wait = reply.status_code, reply.headers.get("Retry-After", "")
    return Response(
        Trace(failure=provider_failure(status, f"HTTP {status}: {reply.text}")),
        int(wait) if wait.isdecimal() else None,
        final=status < 500 and status not in _WORTH_SENDING_AGAIN,
    )


def _unreachable(url: str, error: Exception) -> Response:
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return _failed("network", f"The certificate of {url} was refused")
    if refused := re.search(r"Tunnel connection failed: (40[37])", str(error)):
        return _failed("network", f"The proxy refused {url} (HTTP {refused[1]})")
    return _failed("provider", f"Cannot reach {url} ({type(error).__name__})")


def _failed(cause: Cause, detail: str) -> Response:
    return Response(Trace(failure=Failure.of(cause, excerpt(detail))))
