"""Tokens and money."""

from collections.abc import Iterable
from typing import TypeVar

from fairtrial.records.base import Record

Number = TypeVar("Number", int, float)


def known_sum(values: Iterable[Number | None]) -> Number | None:
    """The sum of the known values, or None when none is known."""
    known = [value for value in values if value is not None]
    return sum(known) if known else None


class Usage(Record):
    """The four counts do not overlap. `reasoning` is a part of `output`. None means unknown."""

    input: int | None = None
    cache_read: int | None = None
    cache_write: int | None = None
    output: int | None = None
    reasoning: int | None = None
    cost_usd: float | None = None
    uncached_usd: float | None = None
    """What the same tokens would cost with no prompt cache, where their prices are known."""
    priced_by: str | None = None
    """Where the cost comes from: a price table with its date, an override, or the agent."""
    priced_as_of: str | None = None
    """The date of the prices, where it is known."""
    cache_write_1h: int | None = None
    """The part of `cache_write` that is kept for an hour, which costs more."""
    service_tier: str | None = None
    """The provider's tier for one request, such as `priority`. A total has none."""

    @property
    def tokens(self) -> int | None:
        return known_sum([self.input, self.cache_read, self.cache_write, self.output])

    @classmethod
    def total(cls, parts: Iterable["Usage"]) -> "Usage":
        """Add up. One part that used tokens at an unknown price makes the cost unknown."""
        parts = list(parts)
        unpriced = any(part.tokens and part.cost_usd is None for part in parts)
        uncached = [part.uncached_usd for part in parts if part.tokens or part.cost_usd]
        return cls(
            input=known_sum(part.input for part in parts),
            cache_read=known_sum(part.cache_read for part in parts),
            cache_write=known_sum(part.cache_write for part in parts),
            output=known_sum(part.output for part in parts),
            reasoning=known_sum(part.reasoning for part in parts),
            cost_usd=None if unpriced else known_sum(part.cost_usd for part in parts),
            uncached_usd=None if None in uncached else known_sum(uncached),
            priced_by=next((part.priced_by for part in parts if part.priced_by), None),
            priced_as_of=next((part.priced_as_of for part in parts if part.priced_as_of), None),
            cache_write_1h=known_sum(part.cache_write_1h for part in parts),
        )
