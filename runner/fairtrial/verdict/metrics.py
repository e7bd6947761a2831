"""Small sums on lists of figures."""

from collections.abc import Sequence


def mean(values: Sequence[float]) -> float:
    return sum(values) / len(values)


def pass_or_fail(values: Sequence[float]) -> bool:
    """Return whether every value is 0 or 1."""
    return all(value in (0, 1) for value in values)
