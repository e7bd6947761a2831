"""The estimate of a text's tokens."""

import pytest

from fairtrial.records.units import estimated_tokens


@pytest.mark.parametrize(
    ("text", "count"),
    [("", 0), ("a", 1), ("Use uv, never pip.\n", 5), ("a\r\nb\r\n", 1), ("日本語の規則", 5)],
)
def test_tokens_are_estimated_from_bytes(text, count):
    assert estimated_tokens(text) == count
