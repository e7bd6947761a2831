"""All that is known so far: each cell's trials, the suspicions and the two wealths."""

from collections import defaultdict
from collections.abc import Iterable

from fairtrial.records.history import PastResult
from fairtrial.records.trial import Trial
from fairtrial.records.verdict import Bet, Direction
from fairtrial.verdict.betting import is_fair
from fairtrial.verdict.design import ARMS, Cell, Design
from fairtrial.verdict.suspicion import Suspicion
from fairtrial.verdict.tally import Tally
from fairtrial.verdict.wealth import Wealth

DIRECTIONS: tuple[Direction, Direction] = ("drop", "gain")


class Evidence:
    """Trials and bets count only while their fingerprints are those of a cell."""

    def __init__(
        self,
        design: Design,
        trials: Iterable[Trial],
        bets: Iterable[Bet],
        fresh: Iterable[Trial] = (),
    ) -> None:
        """`trials` are those of earlier runs. `fresh` ones belong to this run, and have ended."""
        self.design = design
        self.tallies = _tallies(design)
        self.suspicions = {
            direction: Suspicion(direction, self.tallies.values(), design.gate.min_drop)
            for direction in DIRECTIONS
        }
        self.wealths = {key: Wealth(each, design.gate) for key, each in self.suspicions.items()}
        self.bets: list[Bet] = []
        self.last_number = 0
        self._contents = {cell.content for cell in design.cells}
        for trial in trials:
            self._take(trial, inherited=True)
        for trial in fresh:
            self._take(trial, inherited=False)
        for bet in sorted({bet.number: bet for bet in bets}.values(), key=lambda bet: bet.number):
            self.place(bet.model_copy())
        self.reconsider(self.tallies.values())

    def place(self, bet: Bet) -> None:
        self.last_number = max(self.last_number, bet.number)
        tally = self.tallies.get((bet.task, bet.variant))
        if tally is None:
            return
        arms = [arm for arm in ARMS if bet.content(arm) == tally.cell.fingerprints.get(arm)]
        tally.reserved.update((arm, bet.attempt(arm)) for arm in arms)
        question = self.suspicions[bet.direction].questions.get((tally, bet.metric))
        if question and len(arms) == len(ARMS) and is_fair(bet) and self.design.adaptive:
            self.bets.append(bet)
            self.wealths[bet.direction].place(bet, question, self._contents)

    def reconsider(self, tallies: Iterable[Tally]) -> None:
        if tallies := list(tallies):
            for suspicion in self.suspicions.values():
                suspicion.update(*tallies)
        for wealth in self.wealths.values():
            wealth.settle()

    def _take(self, trial: Trial, inherited: bool) -> None:
        self.last_number = max(self.last_number, trial.bet or 0)
        tally = self.tallies.get((trial.task, trial.variant))
        if tally is None or tally.cell.fingerprints.get(trial.arm) != trial.fingerprint:
            return
        held = tally.ended.get((trial.arm, trial.attempt))
        if held is None or _standing(trial) >= _standing(held):
            tally.add(trial, inherited)


def _standing(trial: Trial) -> tuple[bool, bool]:
    """Rank a trial, to decide which of two keeps an attempt's number."""
    return trial.bet is not None, trial.status == "scored"


def _tallies(design: Design) -> dict[tuple[str, str], Tally]:
    past: dict[tuple[str, str], list[PastResult]] = defaultdict(list)
    baseline = design.baseline if design.kind == "sweep" else None
    for run in [baseline] if baseline else design.past:
        for result in run.results:
            past[result.task, result.variant].append(result)

    def of_same_task(cell: Cell) -> list[PastResult]:
        """Return a cell's results. An imported run has no fingerprints, and goes by names."""
        results = past[cell.task, cell.variant]
        return [each for each in results if each.task_fingerprint in (cell.task_fingerprint, "")]

    return {(c.task, c.variant): Tally(c, design, of_same_task(c)) for c in design.cells}
