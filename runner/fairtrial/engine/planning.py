"""Which variants run on which tasks, and whether each is ready. Making a plan spends nothing."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from fairtrial import __version__
from fairtrial.agents.base import Login
from fairtrial.agents.registry import find
from fairtrial.config.eval_suite import refusals, remarks_on, untested_evals
from fairtrial.config.overlay import overlay
from fairtrial.config.suite import Suite, Task, Variant
from fairtrial.engine.describing import skill_digests, task_info
from fairtrial.errors import ConfigError, CredentialError
from fairtrial.files import fingerprint
from fairtrial.formats.evals.case import CaseError
from fairtrial.guards.redaction import SECRETS
from fairtrial.guards.text import first_few
from fairtrial.judge.rubrics import task_rubric
from fairtrial.records.base import Arm
from fairtrial.records.change import Aim, Hunk
from fairtrial.records.metrics import RULES, metric_named
from fairtrial.records.run import TaskInfo, VariantInfo
from fairtrial.records.verdict import Untested
from fairtrial.remedies import Notice
from fairtrial.trials.judging import ReadyJudge
from fairtrial.trials.recording import file_hashes
from fairtrial.trials.sandboxes import require_abilities
from fairtrial.verdict.design import ARMS, Cell

UNCHANGED = "unchanged"


@dataclass
class Plan:
    suite: Suite
    tasks: dict[str, Task]
    cells: list[Cell] = field(default_factory=list)
    logins: dict[str, Login] = field(default_factory=dict)
    """By variant fingerprint."""
    unready: dict[str, CredentialError] = field(default_factory=dict)
    """By variant name."""
    ready_judge: ReadyJudge | None = None
    judge_unready: CredentialError | None = None
    notices: list[str] = field(default_factory=list)
    untested: list[Untested] = field(default_factory=list)
    aims: list[Aim] = field(default_factory=list)
    uncovered: list[Hunk] = field(default_factory=list)
    """Changed lines of the instructions that no rule covers."""

    @property
    def is_comparison(self) -> bool:
        return "base" in self.suite.variants

    @property
    def only_tasks_changed(self) -> bool:
        heads = self.suite.variants["head"]
        return bool(self.suite.edited_tasks) and not any(map(self.differs, heads))

    @property
    def ready_variants(self) -> list[Variant]:
        """Those that have trials to run and a credential to run them with."""
        used = {
            (arm, cell.variant): None
            for cell in self.cells
            for arm in cell.fingerprints
            if cell.variant not in self.unready
        }
        return [self.suite.variants[arm][name] for arm, name in used]

    def skipped_notices(self) -> list[Notice]:
        """Name the variants that a sweep goes on without, for want of a credential."""
        planned = {cell.variant for cell in self.cells}
        return [
            Notice(f"Variant {name} was skipped. {error.cause}", error.remedy)
            for name, error in self.unready.items()
            if name not in planned
        ]

    def differs(self, name: str) -> bool:
        """Return whether a variant is new, or is not the same in both arms."""
        base = self.suite.variants.get("base", {}).get(name)
        return base is None or base.fingerprint != self.suite.variants["head"][name].fingerprint

    def task_infos(self) -> list[TaskInfo]:
        return [task_info(task) for task in self.tasks.values()]

    def variant_infos(self) -> Iterator[VariantInfo]:
        planned = {cell.variant for cell in self.cells}
        for name in self.suite.variants["head"]:
            for arm, variants in self.suite.variants.items():
                if name in variants:
                    info = self._describe(variants[name], arm)
                    info.skipped = None if name in planned else self._why_skipped(name)
                    yield info

    def _why_skipped(self, name: str) -> str:
        if name in self.unready:
            return "no credential"
        return "its change reaches no task" if self.differs(name) else UNCHANGED

    def _describe(self, variant: Variant, arm: Arm) -> VariantInfo:
        settings, login = variant.settings, self.logins.get(variant.fingerprint)
        return VariantInfo(
            name=variant.name,
            arm=arm,
            fingerprint=variant.fingerprint,
            agent=settings.agent,
            agent_version=settings.version,
            provider=find(settings.agent).provider(settings),
            model=settings.model,
            effort=settings.effort,
            strategy=variant.strategy,
            billing=login.billing if login else "none",
            credential=(login and login.source) or None,
            files=file_hashes(variant),
            settings=dict(variant.described),
            skills=list(variant.skills),
            parts=dict(variant.parts),
            outline=variant.outline.fingerprint,
            skill_digests=skill_digests(variant),
            load_failures=list(variant.load_failures),
            control_for=variant.control_for,
            watched=list(variant.watched),
            new=self.is_comparison and variant.name not in self.suite.variants["base"],
        )


def make_plan(suite: Suite, environ: Mapping[str, str], no_judge: bool = False) -> Plan:
    """Plan a suite. Raises ConfigError for what could never run, and notes a missing credential."""
    for error in suite.broken.values():
        if not (isinstance(error, CaseError) and suite.tasks):
            raise error
    SECRETS.add(*suite.secrets)
    plan = Plan(suite, {task.name: task for task in suite.tasks})
    plan.notices += [*refusals(suite.broken), *remarks_on(suite)]
    plan.notices += [
        f"Nothing grades task {task.name}: it has no check or rule, and is not judged."
        for task in suite.tasks
        if not _is_graded(suite, task)
    ]
    heads = suite.variants["head"]
    if any(map(plan.differs, heads)) and not any(_tasks_for(plan, name) for name in heads):
        raise ConfigError(
            "Nothing can run: each task is quarantined, ungraded or barred to the variants.",
            "Check `quarantine`, each task's `check`, the judge, and each variant's `tasks`.",
        )
    wanted = {name: _arms_by_task(plan, name) for name in heads}
    if suite.judge and any(wanted.values()):
        try:
            plan.ready_judge = ReadyJudge.of(suite.judge, suite.prices, environ)
        except CredentialError as error:
            plan.judge_unready = error
        for task in suite.tasks:
            task_rubric(task.guidance)
    for name, arms_by_task in wanted.items():
        for arm in {arm for arms in arms_by_task.values() for arm in arms}:
            _log_in(plan, suite.variants[arm][name], environ)
    # A sweep goes on without those that are not ready, unless that would leave none.
    skipped = plan.unready if plan.logins and not plan.is_comparison else {}
    for task in suite.tasks:
        for name, arms_by_task in wanted.items():
            if task.name in arms_by_task and name not in skipped:
                plan.cells.append(_cell(plan, task, name, arms_by_task[task.name]))
    if plan.cells:
        require_abilities(suite)
    if any(cell.paired for cell in plan.cells) and not no_judge:
        _require_judge_if_gated(plan)
    plan.untested = [each for name in heads for each in _unmet_changes(plan, name, wanted[name])]
    plan.untested += untested_evals(suite) if any(map(plan.differs, heads)) else []
    removed = suite.variants.get("base", {}).keys() - suite.variants["head"].keys()
    plan.notices += [
        f"Variant {name} is removed here, and was not run." for name in sorted(removed)
    ]
    return plan


def _require_judge_if_gated(plan: Plan) -> None:
    """Refuse a gate that names a judge's metric when there is no judge. The default may."""
    suite = plan.suite
    named = suite.gate.metrics if "metrics" in suite.gate.model_fields_set else []
    for metric in named:
        if metric != RULES and metric_named(metric).needs == "judge" and not suite.judge:
            raise ConfigError(
                f"`gate.metrics` names {metric}, and this run has no judge to give one.",
                f"Set a `judge`, or take {metric} out of `gate.metrics` on the base branch.",
            )


def _unmet_changes(plan: Plan, name: str, arms: dict[str, tuple[Arm, ...]]) -> Iterator[Untested]:
    """Yield a variant whose files under test changed, if no task compares its two arms."""
    base, head = plan.suite.variants.get("base", {}).get(name), plan.suite.variants["head"][name]
    compared = [plan.tasks[task] for task, each in arms.items() if each == ARMS]
    if base is None or any(task.skill or not task.new for task in compared):
        return
    before, after = file_hashes(base), file_hashes(head)
    if changed := sorted(path for path in {*before, *after} if before.get(path) != after.get(path)):
        why = f"No task that {name} runs has this change in its workspace."
        yield Untested(what=first_few(changed), why=why, reason="no-task", variant=name)


def _tasks_for(plan: Plan, name: str) -> list[Task]:
    suite = plan.suite
    scope = (suite.variants.get("base", {}).get(name) or suite.variants["head"][name]).tasks
    return [
        task
        for task in suite.tasks
        if not task.quarantined
        and (scope is None or task.name in scope)
        and (_is_graded(suite, task) or not plan.is_comparison)
    ]


def _arms_by_task(plan: Plan, name: str) -> dict[str, tuple[Arm, ...]]:
    """Return the arms to run on each task. A new task runs on the base too, if that differs."""
    base, head = plan.suite.variants.get("base", {}).get(name), plan.suite.variants["head"][name]
    arms: dict[str, tuple[Arm, ...]] = {}
    for task in _tasks_for(plan, name):
        if base and plan.differs(name) and _as_met(base, task) != _as_met(head, task):
            arms[task.name] = ARMS
        elif base is None or (task.new and not task.skill):  # A new eval waits for its skill.
            arms[task.name] = ("head",)
    return arms


def _as_met(variant: Variant, task: Task) -> str:
    """Return a variant's fingerprint without its files for other workspaces."""
    return overlay(variant, task).fingerprint


def _is_rewarded(task: Task) -> bool:
    is_checked = bool(task.expect) or any(step.check for step in task.steps)
    return is_checked or any(rule.weight for rule in task.rules)


def _is_judged(suite: Suite, task: Task) -> bool:
    return suite.judge is not None and task.guidance.judged


def _is_graded(suite: Suite, task: Task) -> bool:
    """Return whether a comparison can use a task. A sweep runs the others too, for their cost."""
    if _is_rewarded(task) or _is_judged(suite, task) or task.rules:
        return True
    return any(name != RULES and metric_named(name).needs is None for name in suite.gate.metrics)


def _log_in(plan: Plan, variant: Variant, environ: Mapping[str, str]) -> None:
    agent = find(variant.settings.agent)
    if plan.suite.network == "none" and agent.install(variant.settings):
        raise ConfigError(
            f"Variant {variant.name} cannot reach its model with `network: none`.",
            "Use `network: model-only`.",
        )
    try:
        login = plan.logins[variant.fingerprint] = agent.login(variant.settings, environ)
    except CredentialError as error:
        plan.unready[variant.name] = error
    else:
        SECRETS.add(*login.secrets)


def _cell(plan: Plan, task: Task, name: str, arms: tuple[Arm, ...]) -> Cell:
    suite = plan.suite
    judge = (
        (suite.judge.fingerprint, plan.ready_judge.judge.fingerprint)
        if suite.judge and plan.ready_judge
        else None
    )
    variants = {arm: suite.variants[arm][name].fingerprint for arm in arms}
    rules = {rule.name: rule.fingerprint for rule in task.rules}
    shared = [__version__, suite.sandbox, suite.network, judge, task.fingerprint]
    if rules:
        shared.append(fingerprint(rules))
    return Cell(
        task=task.name,
        variant=name,
        fingerprints={arm: fingerprint(shared, variant) for arm, variant in variants.items()},
        task_fingerprint=task.definition,
        variant_fingerprints=variants,
        rewarded=_is_rewarded(task),
        judged=_is_judged(suite, task),
        rules=rules,
        new_rules=[rule.name for rule in task.rules if rule.new],
        new=task.new,
    )
