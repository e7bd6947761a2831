"""What the CLIs share that run any provider's models with that provider's API key."""

from collections.abc import Mapping

from fairtrial.agents import logins
from fairtrial.agents.base import Login, Secret, Settings
from fairtrial.agents.models import vendor_of
from fairtrial.agents.vendor import VendorAgent
from fairtrial.errors import ConfigError

PROVIDERS = {
    "anthropic": ("ANTHROPIC_API_KEY", "https://api.anthropic.com"),
    "openai": ("OPENAI_API_KEY", "https://api.openai.com/v1"),
    "google": ("GEMINI_API_KEY", "https://generativelanguage.googleapis.com/v1beta"),
    "openrouter": ("OPENROUTER_API_KEY", "https://openrouter.ai/api/v1"),
}


def provider_and_model(settings: Settings) -> tuple[str, str]:
    """Return the two parts of a prepared `PROVIDER/MODEL`."""
    provider, _, model = (settings.model or "").partition("/")
    return provider, model


class AnyProviderAgent(VendorAgent):
    """Its `model` is `PROVIDER/MODEL`. A subclass adds `launch` and `reader`."""

    secrets = tuple(
        Secret(key, in_action=name != "openrouter") for name, (key, _) in PROVIDERS.items()
    )
    default_model = "anthropic/claude-sonnet-5-5"
    why_no_subscription = "which goes only to its vendor's own CLI"

    def prepare(self, settings: Settings) -> Settings:
        if not settings.model:
            raise ConfigError(
                f"The agent {self.name} has no `model`.", f"Give one, such as {self.default_model}."
            )
        if settings.auth == "oauth":
            raise ConfigError(
                f"The agent {self.name} cannot use a subscription, {self.why_no_subscription}.",
                "Remove `auth: oauth`, and give it an API key.",
            )
        return super().prepare(settings)

    def spell(self, model: str, settings: Settings) -> str:
        elsewhere = bool(settings.base_url and settings.api_key_env)
        if "/" not in model:
            model = f"{vendor_of(model) or 'custom'}/{model}"
        if model.partition("/")[0] not in PROVIDERS and not elsewhere:
            raise ConfigError(
                f"The provider of the model {model.removeprefix('custom/')} is not known.",
                f"Start the name with one of {'/, '.join(PROVIDERS)}/, "
                "or give `base_url` and `api_key_env` for an OpenAI-compatible provider.",
            )
        return model

    def login(self, settings: Settings, environ: Mapping[str, str]) -> Login:
        """Find the provider's key. With no model, as for `fairtrial list`, any will do."""
        own = PROVIDERS.get(provider_and_model(settings)[0])
        urls = dict([own] if own else PROVIDERS.values())

        def key() -> Login | None:
            if not (name := logins.key_variable(settings, environ, *urls)):
                return None
            url = logins.endpoint(settings, environ, own[1] if own else urls.get(name, ""))
            return logins.key_login(name, logins.variable(environ, name), url)

        return logins.choose(settings, logins.LoginMethod(key, f"set {' or '.join(urls)}"))
