"""Removes the ledgers of pull requests that were closed long ago."""

import random
import re
from datetime import UTC, datetime, timedelta

from fairtrial.github.api import Api
from fairtrial.github.branch import DataBranch
from fairtrial.history.history import History

KEPT_FOR = timedelta(days=30)
"""After its closing, in case a pull request is reopened."""
LOOKED_AT = 10
"""Pull requests in one job, each a call to GitHub. A job adds one ledger at most."""

_LEDGER = re.compile(r"pr-(\d+)-.*\.json")


def ledger_key(number: int, job_key: str) -> str:
    """Return the name of a pull request's ledger."""
    return f"pr-{number}-{job_key}"


def prune_ledgers(api: Api, branch: DataBranch, suite: str, current: int | None) -> None:
    """Look at a few of a suite's ledgers, and remove the old ones. Raises ServiceError.

    What they spent stays in the month's own file.
    """
    folder = History(branch, suite).ledger_folder
    ledgers: dict[int, list[str]] = {}
    for name in branch.names(folder):
        if (match := _LEDGER.fullmatch(name)) and int(match[1]) != current:
            ledgers.setdefault(int(match[1]), []).append(f"{folder}/{name}")
    numbers = random.sample(sorted(ledgers), min(LOOKED_AT, len(ledgers)))
    old = [path for number in numbers if _is_long_closed(api, number) for path in ledgers[number]]
    if old:
        branch.remove(old, "Remove the ledgers of closed pull requests")


def _is_long_closed(api: Api, number: int) -> bool:
    pull = api.find(f"pulls/{number}") or {}
    if pull.get("state") != "closed" or not pull.get("closed_at"):
        return False
    return datetime.now(UTC) - datetime.fromisoformat(pull["closed_at"]) > KEPT_FOR
