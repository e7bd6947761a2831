"""Released helpers that `guards.text` has replaced."""

from fairtrial.guards.text import first_few


def listed(paths: list[str], most: int = 5) -> str:
    return first_few(paths, most)
