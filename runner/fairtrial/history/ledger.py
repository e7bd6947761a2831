"""What a ledger keeps of a trial, and how two writers' ledgers become one."""

from collections.abc import Hashable, Iterable
from itertools import count

from fairtrial.records.base import Arm, Record
from fairtrial.records.failure import Failure
from fairtrial.records.history import Ledger
from fairtrial.records.parts import skill_stem
from fairtrial.records.trial import Skills, Trial, distinct
from fairtrial.records.verdict import Bet
from fairtrial.verdict.design import ARMS

Series = tuple[str, str, Arm, str]
"""A task, variant, arm and fingerprint, whose attempts are numbered together."""

MOST_SEARCH_TRIALS = 1000
"""The oldest give way, so that a ledger of ablations does not grow for ever."""
KEPT = {
    *("task", "variant", "arm", "attempt", "status", "reward", "score", "timed_out", "usage"),
    *("fingerprint", "bet", "dir", "agent", "agent_version", "provider", "model", "effort"),
    *("billing", "started", "seconds", "total_seconds", "exit_status", "retries", "retry_usage"),
    *("iterations", "activity", "failure_modes", "expectations", "capped"),
    *("without", "slot", "tools"),
    *("figures", "replaces", "doubted", "images", "changed_files", "rules", "unknown_rules"),
    "question_usage",
}
"""Named one by one, so that a new field of free text stays out until it is added here."""


def stripped(trial: Trial) -> Trial:
    """Return a trial without any words of an agent, a check or a judge."""
    installed, loaded = trial.skills.installed, trial.skills.loaded
    spellings = {*installed, *map(skill_stem, installed)}
    skills = Skills(
        installed=installed,
        loaded=None if loaded is None else [name for name in loaded if name in installed],
        used=[name for name in trial.skills.used if name in spellings],
        traced=trial.skills.traced,
        touched=trial.skills.touched,
    )
    judgements = [
        each.model_copy(
            update={
                "summary": "",
                "left_out": [],
                "error": each.error and "The judge gave no score.",
                "dimensions": [d.model_copy(update={"reasons": []}) for d in each.dimensions],
            }
        )
        for each in trial.judgements
    ]
    return Trial(
        **{name: getattr(trial, name) for name in KEPT},
        error=trial.error and Failure.of(trial.error.cause, ""),
        skills=skills,
        load_failures=[each.model_copy(update={"detail": ""}) for each in trial.load_failures],
        judgements=judgements,
    )


def merged(stored: Ledger, ours: Ledger) -> Ledger:
    """Return everything in both, each once. Ours take new numbers where another run took theirs."""
    book = _Book(stored)
    bets = {bet.number: book.add_bet(bet) for bet in sorted(ours.bets, key=lambda b: b.number)}
    for trial in map(stripped, ours.trials):
        book.add_trial(trial, bets.get(trial.bet) if trial.bet else None)
    searched = distinct([*stored.search_trials, *map(stripped, ours.search_trials)])
    return Ledger(
        trials=list(book.trials.values()),
        bets=list(book.bets.values()),
        charges=stored.charges,
        search_trials=searched[-MOST_SEARCH_TRIALS:],
    )


def holds_any(ledger: Ledger, trials: Iterable[Trial]) -> bool:
    """Return whether a ledger already has one of these trials, apart from those taken from it."""
    held = set(map(_trial_identity, ledger.trials))
    return any(_trial_identity(trial) in held for trial in trials if not trial.reused)


def encoded(record: Record) -> bytes:
    """Return a file of the history as it is stored."""
    return record.model_dump_json(exclude_none=True).encode() + b"\n"


class _Book:
    def __init__(self, ledger: Ledger) -> None:
        self.bets = {_bet_identity(bet): bet for bet in ledger.bets}
        self.trials = {(_series(trial), trial.attempt): trial for trial in ledger.trials}
        self._seen = {_trial_identity(trial): trial for trial in ledger.trials}
        self._promised = {
            (_bet_series(bet, arm), bet.attempt(arm)) for bet in ledger.bets for arm in ARMS
        }
        self._last = max((bet.number for bet in ledger.bets), default=0)

    def add_bet(self, bet: Bet) -> Bet:
        if held := self.bets.get(_bet_identity(bet)):
            if bet.stake == bet.outright == 0:  # Called off, since the pair was split.
                held.stake = held.outright = 0
            if bet.confirms and bet.gate != held.gate:
                held.confirms, held.gate = bet.confirms, bet.gate
            return held
        self._last = max(bet.number, self._last + 1)
        numbers = {"number": self._last}
        for arm in ARMS:
            series = _bet_series(bet, arm)
            numbers[f"{arm}_attempt"] = attempt = self._free(series, bet.attempt(arm))
            self._promised.add((series, attempt))
        self.bets[_bet_identity(bet)] = added = bet.model_copy(update=numbers)
        return added

    def add_trial(self, trial: Trial, bet: Bet | None) -> None:
        series = _series(trial)
        known = self._seen.setdefault(_trial_identity(trial), trial)
        if known is not trial:
            known.doubted = trial.doubted
            if known.score is None:
                known.score, known.judgements = trial.score, trial.judgements
            return
        if bet and _bet_series(bet, trial.arm) == series:
            held = self.trials.get((series, bet.attempt(trial.arm)))
            if held is None or held.error or held.bet != bet.number:
                trial.attempt, trial.bet = bet.attempt(trial.arm), bet.number
                self.trials[series, trial.attempt] = trial
                return
        trial.attempt, trial.bet = self._free(series, trial.attempt), None
        self.trials[series, trial.attempt] = trial

    def _free(self, series: Series, first: int) -> int:
        """Return the next free attempt. A trial with no result, and in no bet, gives way."""

        def is_free(attempt: int) -> bool:
            held = self.trials.get((series, attempt))
            vacant = held is None or (held.reward is None and held.score is None)
            return vacant and (series, attempt) not in self._promised

        return next(filter(is_free, count(first)))


def _series(trial: Trial) -> Series:
    return trial.task, trial.variant, trial.arm, trial.fingerprint


def _bet_series(bet: Bet, arm: Arm) -> Series:
    return bet.task, bet.variant, arm, bet.content(arm)


def _trial_identity(trial: Trial) -> Hashable:
    return _series(trial), trial.status, trial.started or trial.attempt


def _bet_identity(bet: Bet) -> Hashable:
    return bet.id or (bet.number, bet.fingerprint)
