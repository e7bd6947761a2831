"""The results of the latest comparisons, which spare later ones the trials of their base."""

from fairtrial.history.journal import FILE_BYTES
from fairtrial.history.ledger import encoded
from fairtrial.records.history import Guides, PastRun

MOST_GUIDES = 40


def guide_id(ledger: str, base_commit: str | None) -> str:
    """Return the id of a pull request's entry. Its pushes replace it until the base moves."""
    return f"{ledger}@{base_commit}"


def with_guide(stored: Guides, guide: PastRun) -> Guides:
    """Add an entry, and drop the oldest ones until one request can fetch the file."""
    kept: list[PastRun] = []
    room = FILE_BYTES
    for run in [guide, *(each for each in reversed(stored.runs) if each.id != guide.id)]:
        room -= len(encoded(run))
        if room < 0 or len(kept) == MOST_GUIDES:
            break
        kept.append(run)
    return Guides(runs=kept[::-1]) if kept else stored
