"""The requests and responses of the two model APIs."""

from collections.abc import Mapping
from typing import Any, Protocol

from fairtrial.agents import logins
from fairtrial.agents.base import Login
from fairtrial.agents.clouds import anthropic, azure
from fairtrial.agents.provider_errors import excerpt
from fairtrial.config.suite import JudgeSetup
from fairtrial.records.failure import Failure
from fairtrial.records.trace import Trace
from fairtrial.records.usage import Usage

Json = dict[str, Any]
MOST_OUTPUT_TOKENS = 16_000


class Dialect(Protocol):
    key_variable: str
    url_variable: str
    default_url: str

    def url(self, base: str) -> str: ...

    def headers(self, key: str) -> dict[str, str]: ...

    def other_login(self, environ: Mapping[str, str], base: str) -> Login | None:
        """Return the login to use in place of the key in `key_variable`, if there is one."""

    def request(self, setup: JudgeSetup, prompt: str, schema: Json | None) -> Json: ...

    def read(self, body: Json) -> Trace:
        """May raise anything that indexing a body of the wrong shape raises."""


class Messages:
    """Anthropic's Messages API."""

    key_variable = "ANTHROPIC_API_KEY"
    url_variable = "ANTHROPIC_BASE_URL"
    default_url = "https://api.anthropic.com"

    def url(self, base: str) -> str:
        return f"{base.removesuffix('/v1')}/v1/messages"

    def headers(self, key: str) -> dict[str, str]:
        return {"x-api-key": key, "anthropic-version": "2023-06-01"}

    def other_login(self, environ: Mapping[str, str], base: str) -> Login | None:
        if logins.variable(environ, self.key_variable):
            return None
        if logins.variable(environ, anthropic.BEARER):
            return anthropic.given_token(environ, anthropic.BEARER, base)
        return anthropic.federation(environ, base)

    def request(self, setup: JudgeSetup, prompt: str, schema: Json | None) -> Json:
        settings = setup.settings
        # A cache write costs extra, which the first repeat earns back.
        cache = {"type": "ephemeral"} if setup.repeats > 1 else None
        content = [_present(type="text", text=prompt, cache_control=cache)]
        output = {
            "format": schema and {"type": "json_schema", "schema": schema},
            "effort": settings.effort,
        }
        return _present(
            model=settings.model,
            max_tokens=MOST_OUTPUT_TOKENS,
            system=settings.system_prompt,
            messages=[{"role": "user", "content": content}],
            output_config=_present(**output),
        )

    def read(self, body: Json) -> Trace:
        counts = body.get("usage") or {}
        usage = Usage(
            input=counts.get("input_tokens"),
            cache_read=counts.get("cache_read_input_tokens"),
            cache_write=counts.get("cache_creation_input_tokens"),
            output=counts.get("output_tokens"),
        )
        text = "".join(block["text"] for block in body["content"] if block["type"] == "text")
        failure = _unfinished(body.get("stop_reason"), text, usage)
        return Trace(answer=text, usage=usage, model=body.get("model"), failure=failure)


class ChatCompletions:
    """OpenAI's Chat Completions, which most other providers and local servers also speak."""

    key_variable = "OPENAI_API_KEY"
    url_variable = "OPENAI_BASE_URL"
    default_url = "https://api.openai.com/v1"

    def url(self, base: str) -> str:
        bare_host = base.count("/") == 2
        usual = "/openai/v1" if azure.is_azure(base) else "/v1"
        return f"{base}{usual if bare_host else ''}/chat/completions"

    def headers(self, key: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"}

    def other_login(self, environ: Mapping[str, str], base: str) -> Login | None:
        return azure.openai_login(environ, base) if azure.is_azure(base) else None

    def request(self, setup: JudgeSetup, prompt: str, schema: Json | None) -> Json:
        settings = setup.settings
        turns = {"system": settings.system_prompt, "user": prompt}
        bound = {"name": "judgement", "strict": True, "schema": schema}
        return _present(
            model=settings.model,
            messages=[{"role": role, "content": text} for role, text in turns.items() if text],
            max_completion_tokens=MOST_OUTPUT_TOKENS,
            reasoning_effort=settings.effort,
            response_format=schema and {"type": "json_schema", "json_schema": bound},
        )

    def read(self, body: Json) -> Trace:
        counts = body.get("usage") or {}
        prompt = counts.get("prompt_tokens")
        cache = counts.get("prompt_tokens_details") or {}
        read, written = cache.get("cached_tokens"), cache.get("cache_write_tokens")
        usage = Usage(
            input=None if prompt is None else max(0, prompt - (read or 0) - (written or 0)),
            cache_read=read,
            cache_write=written,
            output=counts.get("completion_tokens"),
            reasoning=(counts.get("completion_tokens_details") or {}).get("reasoning_tokens"),
            service_tier=body.get("service_tier"),
        )
        choice = body["choices"][0]
        refusal = choice["message"].get("refusal")
        text = refusal or choice["message"].get("content") or ""
        failure = _unfinished("refusal" if refusal else choice.get("finish_reason"), text, usage)
        return Trace(answer=text, usage=usage, model=body.get("model"), failure=failure)


DIALECTS: Mapping[str, Dialect] = {"anthropic": Messages(), "openai": ChatCompletions()}


def _unfinished(reason: object, text: str, usage: Usage) -> Failure | None:
    """Return why a reply stopped short of a verdict, by either API's word for it."""
    if reason in ("max_tokens", "length", "model_context_window_exceeded"):
        after = f" after {usage.output:,} tokens" if usage.output else ""
        return Failure.of("cut-off", f"Its reply reached the model's limit{after}")
    if reason in ("refusal", "content_filter"):
        return Failure.of("refusal", excerpt(f"The model refused to grade this work. {text}"))
    return None


def _present(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value}
