"""Finds the part of a change that caused a regression, on the alert with the most evidence."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from fairtrial.advice.change import hunks_behind
from fairtrial.config.overlay import overlay
from fairtrial.config.parts.edits import Part
from fairtrial.config.parts.mixing import Mixer
from fairtrial.config.setup.published import skills_among
from fairtrial.engine.describing import stored_hunks
from fairtrial.engine.planning import Plan
from fairtrial.engine.searching import Mixes, Search, Wish, has_result
from fairtrial.records.base import Arm
from fairtrial.records.folder import BLAME_PATCH
from fairtrial.records.metrics import metric_named
from fairtrial.records.parts import skill_stem
from fairtrial.records.run import Run, StopReason
from fairtrial.records.searches import Blamed, BlameSearch, Share
from fairtrial.records.table import standing
from fairtrial.records.trial import Trial
from fairtrial.records.verdict import Finding
from fairtrial.search.bisection import Assessment, Counts, Probe, Problem, assess, favouring

MOST_UNASKED = 60
"""Trials over all reruns, after which only `fairtrial blame` goes on."""
_UNUSED_SKILL = 0.25
"""The weight of a part in a skill that no trial of the task used. Its description may matter."""


class Blaming(Search):
    """It runs one trial at a time, since each result decides what is best tried next."""

    purpose = "The regression is confirmed. Undoing parts of the change, to find its cause."

    def __init__(self, plan: Plan, run: Run, alerts: list[Finding], *, asked: bool) -> None:
        super().__init__(plan, run)
        self._alert = alert = max(alerts, key=_evidence)
        self._asked = asked
        self._metric = metric_named(alert.measure)
        mixer = Mixer(plan.suite, alert.variant, run.selection)
        self._mixes = Mixes(mixer, mixer.change)
        self._barred: set[Probe] = set()
        self._assessed: dict[int, Assessment] = {}
        """By the number of trials that it rests on."""
        self._adds_up = self._parts_add_up()
        self._problem = Problem(self._weights(), self._counts("base"), self._counts("head"))

    def wishes(self) -> Iterator[Wish]:
        may_spend = self._asked or not (self._run.accepted or self._has_had_enough())
        if self._under_way or not (self._adds_up and may_spend):
            return
        if (probe := self._assessment().probe) is not None:
            yield Wish(self._alert.task, self._mixes, probe)

    def forecast(self) -> dict[str, int]:
        left = len(self._assessment().parts) if self.wants_more() else 0
        return {self._alert.variant: left and left.bit_length() + 2}

    def conclude(self, out: Path, stop: StopReason | None) -> None:
        alert, parts = self._alert, self._mixes.parts
        found = self._assessment() if self._adds_up else Assessment((), False, 0)
        named = frozenset(found.parts)
        self._run.blame = _lines([parts[number] for number in found.parts], found.is_sure)
        self._run.blame_search = BlameSearch(
            **alert.model_dump(include={"task", "variant", "metric", "rule"}),
            parts=len(parts),
            named=len(named),
            sure=found.is_sure,
            confidence=round(found.confidence, 4),
            together=found.company == "together",
            restored=_share([each for probe, each in self._results().items() if named <= probe]),
            changed=_share([each for probe, each in self._results().items() if not named & probe]),
            trials=len(self._trials()),
            stopped=None if found.is_sure else self._why_unsure(found, stop),
            stop_reason=stop,
            can_continue=found.probe is not None,
            patch=self._mixes.save_patch(named if found.is_sure else Probe(), out / BLAME_PATCH),
        )

    def _why_unsure(self, found: Assessment, stop: StopReason | None) -> str:
        if not self._adds_up:
            return "The change cannot be taken apart: undoing its lines does not give the base."
        if found.probe is None:
            return "No further trial can tell these parts apart."
        if self._failing_task(self._alert.variant):
            return "Its trials ended in errors."
        if stop == "trials" and self._asked:
            return "It has used the trials that it was given."
        if stop:
            return self._run.why_stopped(stop)
        if self._run.accepted:
            return "The regression is accepted, so no more was spent on it."
        return "The search has not reached its end."

    def _has_had_enough(self) -> bool:
        return len(self._trials()) >= MOST_UNASKED

    def _assessment(self) -> Assessment:
        """Return what the trials show, with a next probe that is known to load."""
        count = len(self._trials())
        while count not in self._assessed:
            found = assess(self._problem, self._results(), self._barred)
            if found.probe is None or self._mixes.without(found.probe):
                self._assessed[count] = found
            else:
                self._barred.add(found.probe)
        return self._assessed[count]

    def _trials(self) -> list[Trial]:
        return list(filter(self._is_of_the_alert, self._run.search_trials))

    def _is_of_the_alert(self, trial: Trial) -> bool:
        return (trial.task, trial.variant) == (self._alert.task, self._alert.variant)

    def _results(self) -> dict[Probe, Counts]:
        results: dict[Probe, Counts] = defaultdict(Counts)
        for trial in filter(has_result, self._trials()):
            if (probe := self._mixes.lacking_in(trial)) is not None:
                results[probe] = results[probe].plus(self._is_good(trial))
        return results

    def _is_good(self, trial: Trial) -> bool | None:
        """Tell whether a trial is nearer to the base's figure than to the head's."""
        merit, value = self._metric.merit, self._metric.of(trial)
        cut = (merit(self._alert.base or 0) + merit(self._alert.head or 0)) / 2
        return None if value is None else merit(value) > cut

    def _counts(self, arm: Arm) -> Counts:
        """Count the verdict's trials of one arm. With none, as for a recalled base, assume one."""
        trials = filter(self._is_of_the_alert, standing(self._run.trials))
        answers = [self._is_good(trial) for trial in trials if trial.arm == arm]
        counts = Counts(answers.count(True), answers.count(False))
        return counts if any(counts) else counts.plus(arm == "base")

    def _parts_add_up(self) -> bool:
        """Tell whether undoing every part gives the base, so that the guilty one is among them."""
        base, task = self._mixes.mixer.base, self._plan.tasks[self._alert.task]
        undone = self._mixes.without(frozenset(range(len(self._mixes.parts))))
        if not (base and undone and self._mixes.parts):
            return False
        return overlay(undone, task).fingerprint == overlay(base, task).fingerprint

    def _weights(self) -> list[float]:
        """Suspect most the lines that the alert's rule or skill is known to rest on."""
        trials = filter(self._is_of_the_alert, self._run.trials)
        used = {skill_stem(name) for trial in trials for name in trial.skills.used}
        skills = skills_among(list(self._mixes.mixer.files))
        unused = {p for s in skills if posixpath.basename(s.folder) not in used for p in s.paths}
        parts = self._mixes.parts
        weights = [_UNUSED_SKILL if all(h.file in unused for h in p.hunks) else 1 for p in parts]
        behind = {(hunk.file, hunk.line) for hunk in hunks_behind(self._run, self._alert)}
        aimed = {n for n, p in enumerate(parts) for h in p.hunks if (h.file, h.line) in behind}
        return favouring(weights, aimed)


def _evidence(alert: Finding) -> float:
    merit = metric_named(alert.measure).merit
    drop = min(merit(alert.base or 0) - merit(alert.head or 0), 1)
    return drop * drop * min(alert.base_n, alert.head_n)


def _share(results: list[Counts]) -> Share:
    good = sum(each.good for each in results)
    return Share(good=good, of=good + sum(each.bad for each in results))


def _lines(parts: list[Part], sure: bool) -> list[Blamed]:
    hunks = [hunk for part in parts for hunk in part.hunks]
    keys = {id(hunk): key for part in parts for key, hunk in part.settings.items()}
    return [
        Blamed(**dict(stored_hunks([hunk])[0]), sure=sure, setting=keys.get(id(hunk)))
        for hunk in hunks
    ]
