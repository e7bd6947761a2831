"""Which variant of a sweep each other one is measured against."""

from collections.abc import Collection


def references(variants: Collection[str], reference: str | None) -> dict[str, str]:
    """Return the reference of each variant that has one. A reference is its own.

    `--models` and `--efforts` turn `bare` into `bare@MODEL`. Each variant is then measured against
    the reference with the same model and effort.
    """
    if reference is None:
        return {}
    if reference in variants:
        return dict.fromkeys(variants, reference)
    found = {}
    for name in variants:
        _, at, choices = name.partition("@")
        if reference + at + choices in variants:
            found[name] = reference + at + choices
    return found
