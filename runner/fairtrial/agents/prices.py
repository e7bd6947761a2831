"""What tokens cost."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from fairtrial.agents.base import Settings
from fairtrial.records.trace import Trace
from fairtrial.records.usage import Usage

HOUR_CACHE_FACTOR = 2
"""What Anthropic charges to cache a token for an hour, as a multiple of the input rate."""


class Price(BaseModel):
    """Dollars per million tokens. The cache rates default to the input rate."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cache_read: float | None = Field(default=None, ge=0)
    cache_write: float | None = Field(default=None, ge=0)
    as_of: str | None = None

    def of(self, usage: Usage) -> float:
        """Return what the tokens cost."""
        for_an_hour = min(usage.cache_write_1h or 0, usage.cache_write or 0)
        parts = [
            (usage.input, self.input),
            (usage.cache_read, self.cache_read),
            ((usage.cache_write or 0) - for_an_hour, self.cache_write),
            (for_an_hour, self._hour_rate()),
            (usage.output, self.output),
        ]
        return sum((n or 0) * (self.input if rate is None else rate) for n, rate in parts) / 1e6

    def uncached(self, usage: Usage) -> float:
        """Return what the tokens would cost with the whole prompt at the input rate."""
        return (_prompt(usage) * self.input + (usage.output or 0) * self.output) / 1e6

    def _hour_rate(self) -> float:
        return HOUR_CACHE_FACTOR * self.input


class _ListedPrice(Price):
    cache_write_1h: float | None = None

    def _hour_rate(self) -> float:
        return super()._hour_rate() if self.cache_write_1h is None else self.cache_write_1h


def priced(
    usage: Usage, model: str | None, overrides: Mapping[str, Price], requests: Sequence[Usage] = ()
) -> Usage:
    """Return the usage with a cost from an override, else the table, else the one it came with.

    The table charges more for a long prompt or a faster tier. Those are known only for the
    `requests` that are given, which are parts of `usage`; the rest is priced at the base rate.
    """
    if not model or usage.tokens is None:
        return usage
    if price := next((overrides[name] for name in _names(model) if name in overrides), None):
        source = ", as of ".join(filter(None, ["override", price.as_of]))
        cost, uncached, day = price.of(usage), price.uncached(usage), price.as_of
    elif listed := _listed(model):
        source, base, day = table_name(), _at_size(listed, 0), _today()
        cost, uncached = base.of(usage), base.uncached(usage)
        for request in requests:
            billed = _at_size(_listed(model, request.service_tier) or listed, _prompt(request))
            cost += billed.of(request) - base.of(request)
            uncached += billed.uncached(request) - base.uncached(request)
    else:
        return usage
    costs = {"cost_usd": round(cost, 10), "uncached_usd": round(uncached, 10)}
    return usage.model_copy(update={**costs, "priced_by": source, "priced_as_of": day})


def priced_trace(trace: Trace, settings: Settings, overrides: Mapping[str, Price]) -> Usage:
    """Return the usage with each model at its own price. A command's own cost is believed."""
    main = trace.model or settings.model or ""
    if settings.model and settings.model in overrides:
        overrides = {main: overrides[settings.model], **overrides}
    if not trace.usage_by_model:
        known = trace.usage.cost_usd is not None
        return trace.usage if known else priced(trace.usage, main, overrides)
    parts = []
    for model, usage in trace.usage_by_model.items():
        # A CLI counts tokens under the name that it asked for, which may be an alias.
        aliased = model == settings.model and not (model in overrides or is_listed(model))
        name = main if aliased else model
        requests = [turn.usage for turn in trace.turns if turn.usage and turn.model == name]
        parts.append(priced(usage, name or main, overrides, requests))
    return Usage.total(parts)


def is_listed(model: str) -> bool:
    """Return whether the table has a price for a model."""
    return _listed(model) is not None


def warm_up() -> None:
    """Load the table, which takes half a second, while there is something else to wait for."""
    import genai_prices.data  # noqa: F401


@cache
def table_name() -> str:
    """The table holds dated rates, so its release and the day together fix a price."""
    import genai_prices

    return f"genai-prices {genai_prices.__version__}, rates on {_today()}"


def _today() -> str:
    return f"{datetime.now(UTC):%Y-%m-%d}"


def _names(model: str) -> list[str]:
    plain = model.partition("[")[0]
    return [model, plain, plain.partition("/")[2], plain.rpartition("/")[2]]


@cache
def _listed(model: str, tier: str | None = None) -> Any:
    """Return a model's entry in the table that ships with genai-prices, which is never updated."""
    import genai_prices

    provider, _, rest = model.partition("/")
    tries = [(rest, provider), (model, "openrouter")] if rest else []
    if re.match(r"([\w-]+\.)?anthropic\.", model):
        tries.append((model.partition("[")[0], "aws"))
    for name, provider_id in [*tries, *((name, None) for name in _names(model) if name)]:
        try:
            nothing = genai_prices.Usage(input_tokens=0)
            listed = genai_prices.calc_price(
                nothing,
                name,
                provider_id=provider_id,
                price_context={"service_tier": tier} if tier else None,
            ).model_price
        except LookupError:
            continue
        if None not in (getattr(listed, key, None) for key in ("input_mtok", "output_mtok")):
            return listed
    return None


def _prompt(usage: Usage) -> int:
    return (usage.tokens or 0) - (usage.output or 0)


def _at_size(listed: Any, prompt: int) -> Price:
    rates = {}
    for name in ("input", "output", "cache_read", "cache_write", "cache_write_1h"):
        rate: Any = getattr(listed, f"{name}_mtok", None)
        if hasattr(rate, "tiers"):
            rate = [rate.base, *(tier.price for tier in rate.tiers if prompt > tier.start)][-1]
        rates[name] = None if rate is None else float(rate)
    return _ListedPrice.model_validate(rates)
