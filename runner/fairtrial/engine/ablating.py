"""Finds out which sections, skills and hooks of a set-up matter, for each variant of a sweep."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

from fairtrial.config.parts.mixing import Mixer
from fairtrial.config.parts.sections import Removable, named, require_known
from fairtrial.config.suite import Task
from fairtrial.engine.planning import Plan
from fairtrial.engine.searching import Mixes, Search, Wish, has_result
from fairtrial.engine.subjects import parts_to_study, rules_by_part, subject_of
from fairtrial.errors import ConfigError
from fairtrial.guards.text import counted, first_few
from fairtrial.records.metrics import RULE, metric_named
from fairtrial.records.run import Run, StopReason
from fairtrial.records.searches import Ablated, AblationChoice, AblationSearch, Effect
from fairtrial.records.table import standing
from fairtrial.records.trial import Trial, safe_name
from fairtrial.search.ablation import INTACT, SCREENING, Ablation, Confirmed
from fairtrial.search.differences import largest_effect, trials_for_bound
from fairtrial.search.slots import Outcome, Slot
from fairtrial.search.subjects import Doubt
from fairtrial.verdict.metrics import mean, pass_or_fail
from fairtrial.verdict.saved import decide

_DOUBTS: dict[Doubt, str] = {
    "skill-unused": "No task used this skill.",
    "rule-unmet": "One of its rules came up too seldom, or in no task.",
    "unseen": "It acts only in some sessions, and nothing shows that a task met it.",
    "nothing-passes": "Nothing passes with it either, so no drop could show.",
    "unloadable": "The set-up does not load without it.",
    "untraced": "A result moved, and the trials could not tell whether this part moved it.",
}
_TRIALS_PER_FINDING = 24
_PARTS_PER_FINDING = 6
"""With the line above, what the plan assumes."""


def narrow_for_ablation(plan: Plan, run: Run, choice: AblationChoice) -> None:
    """Keep the cells that can show a part's effect, and cap the trials. Raises ConfigError."""
    if plan.is_comparison:
        raise ConfigError("An ablation tests one commit, and has no base.", "Leave the base out.")
    names = dict.fromkeys(cell.variant for cell in plan.cells)
    mixers = {name: Mixer(plan.suite, name, run.selection) for name in names}
    parts = {name: parts_to_study(mixer, plan.suite.tasks) for name, mixer in mixers.items()}
    require_known([part for each in parts.values() for part in each], choice.parts)
    run.ablation = [_untested(p, name) for name in names for p in named(parts[name], choice.parts)]
    counts = Counter(part.variant for part in run.ablation)
    plan.cells = [
        cell
        for cell in plan.cells
        if counts[cell.variant] and not plan.tasks[cell.task].is_trigger
        if cell.rewarded or cell.judged or cell.rules
    ]
    if not plan.cells:
        raise ConfigError(
            "No task could show a part's effect.", "Give a task a `check`, a rule or a judge."
        )
    run.variants = list(plan.variant_infos())
    for info in run.variants:
        if info.name in names and info.skipped:
            info.skipped = "nothing to remove"
    if run.budget.trials is None:
        tasks = [cell.variant for cell in plan.cells]
        run.budget.trials = 3 * sum(
            _expected_trials(tasks.count(name), counts[name], choice.bound) for name in set(tasks)
        )


class Ablating(Search):
    """The sweep's own trials are the first of those with every part. A shard only screens."""

    purpose = "Removing parts of the set-up, to see which of them matter."

    def __init__(self, plan: Plan, run: Run, choice: AblationChoice) -> None:
        super().__init__(plan, run)
        names = sorted({cell.variant for cell in plan.cells})
        self._studies = {name: _Study(plan, run, name, choice, len(names)) for name in names}

    def wishes(self) -> Iterator[Wish]:
        for study in self._studies.values():
            for slot in study.wanted():
                yield Wish(slot.task, study.mixes, slot.without, f"{slot.stage}/{slot.number}")

    def forecast(self) -> dict[str, int]:
        return {name: study.forecast() for name, study in self._studies.items()}

    def record(self, trial: Trial) -> None:
        super().record(trial)
        self._studies[trial.variant].take(trial)

    def conclude(self, out: Path, stop: StopReason | None) -> None:
        run = self._run
        if not stop and any(map(self._failing_task, self._studies)):
            stop = "error"
        if stop:
            run.stop(stop)
            run.out_of_trials = stop == "trials"
            decide(run)
        run.ablation, run.ablation_searches = [], []
        for name, study in self._studies.items():
            unfinished = "Merge the shards to go on." if run.shard else "The run ended first."
            if task := self._failing_task(name):
                unfinished = f"The trials of {task} ended in errors."
            label = f"-{safe_name(name)}" if len(self._studies) > 1 else ""
            run.ablation_searches.append(study.summary(out / f"ablation{label}.patch"))
            run.ablation += study.findings(unfinished)


class _Study:
    """One variant's ablation, replayed from the trials that the run already has."""

    def __init__(
        self, plan: Plan, run: Run, name: str, choice: AblationChoice, variants: int
    ) -> None:
        self._run, self._name = run, name
        mixer = Mixer(plan.suite, name, run.selection)
        self._parts = named(parts_to_study(mixer, plan.suite.tasks), choice.parts)
        self.mixes = Mixes(mixer, [each.part for each in self._parts])
        tasks = sorted(cell.task for cell in plan.cells if cell.variant == name)
        self._measures = {task: _measures(plan.tasks[task]) for task in tasks}
        self._rules = rules_by_part(self._parts, mixer, plan.suite.tasks)
        subjects = list(map(subject_of, self._parts, self._rules))
        self._search = Ablation(subjects, tasks, choice.bound, run.gate.false_alarm_rate / variants)
        self._leave_in_what_others_need()
        self._steps = iter([self._search.screening()]) if run.shard else self._search.steps()
        self._waiting: list[Slot] | None = []
        self._unloadable = False
        for task in tasks:
            own = [t for t in standing(run.trials) if (t.task, t.variant) == (task, name)]
            for number, trial in zip(count(), filter(has_result, own)):
                self._put(Slot(task, frozenset(), INTACT, number), trial)
        for trial in run.search_trials:
            if trial.variant == name and trial.task in tasks:
                self.take(trial)

    def _leave_in_what_others_need(self) -> None:
        """Keep a part that another needs to load, such as a skill that holds a hook's script."""
        every = range(len(self._parts))
        if not self.mixes.without(frozenset(every)):
            needed = (part for part in every if not self.mixes.without(frozenset({part})))
            self._search.untested |= dict.fromkeys(needed, "unloadable")

    def take(self, trial: Trial) -> None:
        """Put a trial's outcome into its slot."""
        stage, _, number = trial.slot.partition("/")
        without = self.mixes.lacking_in(trial)
        if without is not None and number.isdecimal() and has_result(trial):
            self._put(Slot(trial.task, without, stage, int(number)), trial)

    def wanted(self) -> list[Slot]:
        """Take the search as far as its outcomes allow, and return the slots that it waits for."""
        while self._waiting is not None:
            if lacking := [slot for slot in self._waiting if slot not in self._search.outcomes]:
                self._unloadable = not all(self.mixes.without(slot.without) for slot in lacking)
                return [] if self._unloadable else lacking
            self._waiting = next(self._steps, None)
        return []

    def forecast(self) -> int:
        """Return the trials still expected, without the sweep's own."""
        search = self._search
        wanted = len([s for s in self.wanted() if s.stage != INTACT or s.number >= SCREENING])
        if self._run.shard or not self.wanted():
            return wanted
        whole = _expected_trials(len(search.tasks), len(self._parts), search.bound)
        return max(whole - max(len(search.outcomes), SCREENING * len(search.tasks)), wanted)

    def summary(self, patch: Path) -> AblationSearch:
        search = self._search
        finished = not (self.wanted() or self._unloadable or self._run.shard)
        bounds = [largest_effect(each.kept, each.removed) for each in search.comparisons]
        return AblationSearch(
            variant=self._name,
            error_rate=self._run.gate.false_alarm_rate,
            bound=round(max(bounds), 4) if bounds else None,
            trials=sum(trial.variant == self._name for trial in self._run.search_trials),
            finished=finished,
            patch=self.mixes.save_patch(search.spare, patch),
        )

    def findings(self, unfinished: str) -> Iterator[Ablated]:
        for number, part in enumerate(self._parts):
            effect, evidence = self._effect(number, unfinished)
            found = {"effect": effect, "evidence": evidence, "rules": self._rules[number]}
            yield _untested(part, self._name).model_copy(update=found)

    def _effect(self, number: int, unfinished: str) -> tuple[Effect, str]:
        search = self._search
        for each in search.confirmed:
            if number in each.parts:
                return "needed" if each.difference.is_drop else "harmful", self._shown(each, number)
        if number in search.spare:
            rules = self._rules[number]
            return "none-found", f"Tested by {first_few(rules)}." if rules else "No rule names it."
        if number in search.untested:
            return "untested", _DOUBTS[search.untested[number]]
        return (
            "untested",
            _DOUBTS["unloadable"] if self._unloadable else unfinished,
        )

    def _shown(self, found: Confirmed, number: int) -> str:
        shown = found.difference
        kept, removed = _in_words(shown.kept), _in_words(shown.removed)
        others = [
            f"{p.file}:{p.line}" for p in (self._parts[n] for n in found.parts if n != number)
        ]
        also = f" and {first_few(others)}" if others else ""
        title = metric_named(shown.measure).title
        return f"On {shown.task} ({title}): {kept} with it, {removed} without it{also}."

    def _put(self, slot: Slot, trial: Trial) -> None:
        values = {name: metric_named(name).of(trial) for name in self._measures[slot.task]}
        figures = {name: value for name, value in values.items() if value is not None}
        outcome = Outcome(figures, frozenset(trial.skills.met), frozenset(trial.tools))
        self._search.outcomes.setdefault(slot, outcome)


def _untested(part: Removable, variant: str) -> Ablated:
    return Ablated(
        file=part.file,
        line=part.line,
        variant=variant,
        kind=part.kind,
        name=part.name,
        tokens=part.tokens,
    )


def _in_words(figures: Sequence[float]) -> str:
    if pass_or_fail(figures):
        return f"{sum(figures):.0f} of {len(figures)}"
    return f"{mean(figures):.2f} over {counted(len(figures), 'trial')}"


def _expected_trials(tasks: int, parts: int, bound: float) -> int:
    findings = -(-parts // _PARTS_PER_FINDING)
    return tasks * (SCREENING + 2 * trials_for_bound(bound)) + findings * _TRIALS_PER_FINDING


def _measures(task: Task) -> list[str]:
    return ["reward", "score", *(RULE + rule.name for rule in task.rules)]
