"""What a suite has spent in a month and on a pull request, for the budgets that outlast a run."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar

from pydantic import Field

from fairtrial.errors import ConfigError, ServiceError
from fairtrial.history.history import History
from fairtrial.history.ledger import encoded
from fairtrial.history.store import Read
from fairtrial.records.base import SCHEMA, Record
from fairtrial.records.folder import parse_record
from fairtrial.records.history import Ledger
from fairtrial.records.run import Budget, StopReason


class Month(Record):
    schema_version: int = Field(default=SCHEMA, alias="schema")
    charges: dict[str, float] = Field(default_factory=dict)
    """Dollars, by the id of the process that spent them."""


Sums = TypeVar("Sums", Month, Ledger)


@dataclass(frozen=True)
class Account:
    """One run's access to the sums. Each method raises ServiceError if they cannot be kept."""

    history: History
    ledger: str | None
    """The key of the pull request's ledger. A sweep has none."""
    when: datetime

    def left(self, budget: Budget) -> dict[StopReason, float]:
        """Return the dollars that are left of each longer budget that is set."""
        return self._left(self.history.store.read, budget)

    def reserve(self, budget: Budget, charge_id: str, usd: float) -> dict[StopReason, float]:
        """Charge up to `usd` ahead, so that runs at the same time cannot spend it too.

        Returns what was left before.
        """
        left: dict[StopReason, float] = {}

        def change(read: Read) -> Mapping[str, bytes]:
            left.update(self._left(read, budget))
            amount = min([usd, *left.values()])
            return self._with_charges(read, {charge_id: amount}) if amount else {}

        self.history.store.commit(change, "Reserve a run's budget")
        return left

    def record(self, charges: Mapping[str, float]) -> None:
        """Store what was really spent, in place of what was reserved under the same ids."""
        self.history.store.commit(lambda read: self._with_charges(read, charges), "Record spending")

    def _left(self, read: Read, budget: Budget) -> dict[StopReason, float]:
        left: dict[StopReason, float] = {}
        if budget.usd_per_pull_request is not None and self.ledger:
            spent = sum(self._read_ledger(read, self.ledger).spent().values())
            left["usd_per_pull_request"] = max(budget.usd_per_pull_request - spent, 0)
        if budget.usd_per_month is not None:
            spent = sum(self._read_month(read).charges.values())
            left["usd_per_month"] = max(budget.usd_per_month - spent, 0)
        return left

    def _with_charges(self, read: Read, charges: Mapping[str, float]) -> dict[str, bytes]:
        charges = {name: round(usd, 6) for name, usd in charges.items()}
        month = self._read_month(read)
        month.charges |= charges
        files = {self._month_path: encoded(month)}
        if self.ledger:
            ledger = self._read_ledger(read, self.ledger)
            ledger.charges = ledger.spent() | charges
            files[self.history.ledger_path(self.ledger)] = encoded(ledger)
        return {path: data for path, data in files.items() if read(path) != data}

    @property
    def _month_path(self) -> str:
        return f"{self.history.folder}/spending/{self.when:%Y-%m}.json"

    def _read_month(self, read: Read) -> Month:
        return _parsed(Month, read, self._month_path)

    def _read_ledger(self, read: Read, key: str) -> Ledger:
        return _parsed(Ledger, read, self.history.ledger_path(key))


def _parsed(kind: type[Sums], read: Read, path: str) -> Sums:
    data = read(path)
    try:
        return kind() if data is None else parse_record(kind, data, path)
    except ConfigError as error:
        raise ServiceError(error.cause, error.remedy) from error
