"""What blame and ablation share: trials of a variant without some of its parts."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from fairtrial.config.parts.edits import Part
from fairtrial.config.parts.mixing import Mixer
from fairtrial.config.suite import Variant
from fairtrial.engine.planning import Plan
from fairtrial.errors import ConfigError
from fairtrial.records.folder import SEARCH_TRIALS, write_atomically
from fairtrial.records.run import Run, StopReason
from fairtrial.records.trial import Trial, trial_dir
from fairtrial.records.verdict import Bet
from fairtrial.verdict.design import TrialRequest

MOST_ERRORS = 3
"""Trials in a row with no result, after which a search stops and spends no more."""


@dataclass(frozen=True, kw_only=True)
class MixRequest(TrialRequest):
    """A trial of the head without some parts."""

    mix: Variant
    fields: dict[str, object] = field(compare=False)
    """For its record."""


@dataclass(frozen=True)
class Wish:
    """A trial that a search wants next."""

    task: str
    mixes: "Mixes"
    parts: frozenset[int]
    slot: str = ""


class Mixes:
    """One variant's parts, by their numbers, and the variants that lack some of them."""

    def __init__(self, mixer: Mixer, parts: Sequence[Part]) -> None:
        self.mixer = mixer
        self.parts = parts
        self._numbers = {part.id: number for number, part in enumerate(parts)}
        self._built: dict[frozenset[int], Variant | None] = {frozenset(): mixer.head}

    def without(self, numbers: frozenset[int]) -> Variant | None:
        """Return the variant without some parts, or None if it would not load."""
        if numbers not in self._built:
            try:
                self._built[numbers] = self.mixer.without(self._named(numbers))
            except ConfigError:
                self._built[numbers] = None
        return self._built[numbers]

    def lacking_in(self, trial: Trial) -> frozenset[int] | None:
        """Return the parts that a trial went without, or None if it is of other parts."""
        if not self._numbers.keys() >= set(trial.without):
            return None
        return frozenset(self._numbers[each] for each in trial.without)

    def save_patch(self, numbers: frozenset[int], path: Path) -> str | None:
        """Write the patch that takes some parts away. Return its name, if there can be one."""
        patch = self.mixer.patch(self._named(numbers)) if numbers else None
        if not patch:
            path.unlink(missing_ok=True)
            return None
        write_atomically(path, patch)
        return path.name

    def _named(self, numbers: frozenset[int]) -> list[Part]:
        return [self.parts[number] for number in sorted(numbers)]


class Search(ABC):
    """Schedules trials for a `Batch`. They go into `run.search_trials`, and into no verdict."""

    bets: Sequence[Bet] = ()
    purpose: str
    """The sentence that announces it."""

    def __init__(self, plan: Plan, run: Run) -> None:
        self.room = 0
        """How many more trials may start."""
        self._plan = plan
        self._run = run
        self._cells = {(cell.task, cell.variant): cell for cell in plan.cells}
        self._under_way: dict[tuple[str, str, int], Wish] = {}
        self._errors: dict[tuple[str, str], int] = {}

    @abstractmethod
    def wishes(self) -> Iterator[Wish]:
        """Yield the trials that can run now. It may repeat those under way."""

    @abstractmethod
    def forecast(self) -> dict[str, int]:
        """Return how many more trials each variant will probably take."""

    @abstractmethod
    def conclude(self, out: Path, stop: StopReason | None) -> None:
        """Put the findings into the run, and the patches into its folder."""

    def wants_more(self) -> bool:
        return any(self._startable())

    def next(self, free: int) -> list[TrialRequest]:
        requests: list[TrialRequest] = []
        for wish in list(islice(self._startable(), max(min(free, self.room), 0))):
            requests.append(request := self._request(wish))
            self._under_way[request.task, request.variant, request.attempt] = wish
            self.room -= 1
        return requests

    def record(self, trial: Trial) -> None:
        del self._under_way[trial.task, trial.variant, trial.attempt]
        self._run.search_trials.append(trial)
        cell = trial.task, trial.variant
        self._errors[cell] = 0 if has_result(trial) else self._errors.get(cell, 0) + 1

    def abandon(self, order: TrialRequest) -> None:
        del self._under_way[order.task, order.variant, order.attempt]

    def _failing_task(self, variant: str) -> str | None:
        """Return a task on which a variant's trials keep ending with no result."""
        failing = (cell for cell, count in self._errors.items() if count >= MOST_ERRORS)
        return next((task for task, name in failing if name == variant), None)

    def _startable(self) -> Iterator[Wish]:
        for wish in self.wishes():
            name = wish.mixes.mixer.head.name
            is_barred = name in self._plan.unready or self._failing_task(name)
            if not is_barred and wish not in self._under_way.values():
                yield wish

    def _request(self, wish: Wish) -> MixRequest:
        mixer, mix = wish.mixes.mixer, wish.mixes.without(wish.parts)
        assert mix
        cell = wish.task, mixer.head.name
        taken = [(t.task, t.variant, t.attempt) for t in self._run.search_trials]
        attempt = 1 + max(
            (n for *of, n in [*taken, *self._under_way] if tuple(of) == cell), default=0
        )
        arm = mixer.base if mixer.base and _account(mix) != _account(mixer.head) else mixer.head
        if login := self._plan.logins.get(arm.fingerprint):
            self._plan.logins.setdefault(mix.fingerprint, login)
        fields: dict[str, object] = {
            "dir": f"{SEARCH_TRIALS}/{Path(trial_dir(*cell, 'head', attempt)).name}",
            "fingerprint": self._cells[cell].content,
            "without": sorted(wish.mixes.parts[number].id for number in wish.parts),
            "slot": wish.slot,
        }
        return MixRequest(*cell, "head", attempt, mix=mix, fields=fields)


def has_result(trial: Trial) -> bool:
    """Tell whether a trial was scored, and judged too if it was for the judge."""
    is_unjudged = bool(trial.judgements) and trial.score is None
    return trial.status == "scored" and not (is_unjudged or trial.has_open_questions)


def _account(variant: Variant) -> tuple[object, ...]:
    """Return the settings that decide a variant's credential."""
    own = variant.settings
    return own.agent, own.model, own.base_url, own.auth, own.api_key_env, own.env
