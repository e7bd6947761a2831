"""Released parts of the command line that the engine has replaced."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean

from fairtrial.cli.plan_text import plan_text
from fairtrial.cli.reporter import ConsoleReporter
from fairtrial.config.load import Request
from fairtrial.engine import consent, execution
from fairtrial.engine.budget import BudgetTracker
from fairtrial.engine.checking import CheckRequest, check
from fairtrial.engine.prepared import Prepared
from fairtrial.engine.preview import preview
from fairtrial.github.task_check import comment_on
from fairtrial.records.run import Budget, Run
from fairtrial.records.usage import Usage


def execute(prepared: Prepared) -> Run:
    with ConsoleReporter(to_stderr=prepared.options.quiet_stdout) as reporter:
        return execution.execute(prepared, reporter, reporter.cancel)


def describe(prepared: Prepared) -> str:
    return plan_text(preview(prepared))


def require_consent(prepared: Prepared) -> None:
    consent.require_consent(prepared, ConsoleReporter())


def require_consent_to_bill() -> None:
    consent.require_consent_to_bill(ConsoleReporter())


def check_edited(request: Request, environ: Mapping[str, str], out: Path) -> tuple[str, bool]:
    with ConsoleReporter() as reporter:
        checked = check(CheckRequest(request, out=out), environ, reporter, reporter.cancel)
    return comment_on(checked), not checked.faulty


class Allowance(BudgetTracker):
    def __init__(self, budget: Budget, already_spent: float = 0) -> None:
        super().__init__(budget, already_spent)
        self._costs: list[float] = []

    def charge(self, usd: float | None) -> None:
        if usd:
            self._costs.append(usd)
            self.count_judging(Usage(cost_usd=usd))

    def used_up(self, under_way: int = 0, uncharged: Sequence[float] = ()) -> str | None:
        mean = fmean(self._costs or [cost for cost in uncharged if cost] or [0])
        owed = under_way * mean + sum(max(cost, mean) for cost in uncharged)
        reason = self._reached(self.charged_usd + owed) or self.stop_reason()
        return self._budget.spent(reason) if reason else None
