"""Money, time and token counts as a reader expects them."""

from math import ceil


def dollars(usd: float) -> str:
    """Return an amount with enough digits to tell small ones apart."""
    if 0 < usd < 0.0001:
        return "<$0.0001"
    if 0 < usd < 0.01:
        return f"${usd:.4f}"
    if 0 < usd < 0.1:
        return f"${usd:.3f}"
    return f"${usd:,.2f}"


def duration(seconds: float) -> str:
    """Return a time in seconds or, from a minute and a half, in minutes."""
    if seconds < 9.95:
        return f"{seconds:.1f} s"
    if seconds < 90:
        return f"{seconds:.0f} s"
    if seconds < 597:
        return f"{seconds / 60:.1f} min"
    return f"{seconds / 60:,.0f} min"


def tokens(count: float) -> str:
    """Return a count in three digits, such as 12.3k."""
    for size, suffix in ((1e6, "M"), (1e3, "k")):
        if count >= size * 0.9995:
            return f"{count / size:.3g}{suffix}"
    return f"{count:.0f}"


def estimated_tokens(text: str) -> int:
    """Estimate a text's tokens as one for every four bytes of UTF-8, whatever its line endings."""
    return ceil(len(text.replace("\r\n", "\n").encode(errors="replace")) / 4)
