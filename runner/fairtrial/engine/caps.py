"""The budgets that outlast a run: for a pull request, and for a month."""

import secrets
from collections.abc import Mapping
from datetime import UTC, datetime

from fairtrial.errors import ServiceError
from fairtrial.history.history import History
from fairtrial.history.spending import Account
from fairtrial.records import units
from fairtrial.records.run import Run, StopReason
from fairtrial.remedies import Notice, Remedy


class LongerCaps:
    """Trouble with the history is a notice. The run then keeps to what it can know alone."""

    def __init__(self, run: Run, history: History | None, ledger: str | None) -> None:
        self.charge_id = secrets.token_hex(6)
        """What this process's spending is stored under."""
        self.notices: list[Notice] = []
        self._budget = run.budget
        self._shards = run.shard[1] if run.shard else 1
        self._account = None
        if history:
            key = ledger if run.kind == "comparison" else None
            self._account = Account(history, key, datetime.now(UTC))
        self.left: dict[StopReason, float] = {}
        """The dollars that remain of each of these budgets that applies to the run."""
        if run.budget.usd_per_pull_request is not None and run.kind == "comparison":
            self.left["usd_per_pull_request"] = run.budget.usd_per_pull_request
        if run.budget.usd_per_month is not None:
            self.left["usd_per_month"] = run.budget.usd_per_month

    @property
    def is_stored(self) -> bool:
        """Whether `left` counts what earlier runs have spent."""
        return self._account is not None

    @property
    def usd_limit(self) -> float | None:
        """The most that the run may spend, by the tightest of its budgets in dollars."""
        limits = [self._budget.usd, *self.left.values()]
        return min((usd for usd in limits if usd is not None), default=None)

    def read(self) -> None:
        """Find out what earlier runs have left, and write nothing."""
        if not self.left:
            return
        if self._account is None:
            self._stand_alone("This run has no history.", Remedy.USABLE_HISTORY)
            return
        try:
            self.left |= self._account.left(self._budget)
        except ServiceError as error:
            self._stand_alone(error.cause, error.remedy)

    def reserve(self, most_usd: float) -> None:
        """Charge the run's `usd`, or else `most_usd`, before it starts.

        So runs at the same time cannot each spend all that is left, and a killed run is not free.
        """
        if not (self.left and self._account):
            return
        usd = most_usd if self._budget.usd is None else self._budget.usd
        try:
            self.left |= self._account.reserve(self._budget, self.charge_id, usd)
        except ServiceError as error:
            self._stand_alone(error.cause, error.remedy)

    def settle(self, charges: Mapping[str, float]) -> None:
        """Store what was really spent, in place of what was reserved."""
        if not (self.left and self._account and charges):
            return
        try:
            self._account.record(charges)
        except ServiceError as error:
            text = f"What this run spent could not be stored. {error.cause}"
            self.notices.append(Notice(text, error.remedy))

    def _stand_alone(self, why: str, fix: str | Remedy) -> None:
        self._account = None
        self.left = {key: usd / self._shards for key, usd in self.left.items()}
        keys = " and ".join(f"`budget.{key}`" for key in self.left)
        kept = "`budget.usd`"
        if self.usd_limit != self._budget.usd:
            kept = units.dollars(self.usd_limit or 0)
        self.notices.append(
            Notice(f"{keys} cannot be stored, so this run keeps to {kept}. {why}", fix)
        )
