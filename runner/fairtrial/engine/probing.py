"""A comparison's first step: whether each change reaches the model at all."""

import threading
from collections import defaultdict
from collections.abc import Sequence

from fairtrial.agents.registry import CLIS
from fairtrial.config.suite import Task
from fairtrial.engine.listening import listen
from fairtrial.engine.preparation import prepare_without
from fairtrial.engine.prepared import Prepared
from fairtrial.engine.reporter import Reporter
from fairtrial.guards.text import first_few, one_line
from fairtrial.records.context import VariantContext
from fairtrial.records.verdict import Untested
from fairtrial.remedies import Notice

_UNHEARD = "What the model receives was not checked first, so the trials ran regardless."


def probed(prepared: Prepared, reporter: Reporter, cancel: threading.Event) -> Prepared:
    """Return the run with what its models receive, and without the trials that could not differ."""
    if not (tasks := _compared_tasks(prepared)):
        return prepared
    reporter.notice("Checking, for free, what the model receives in each arm.")
    try:
        contexts = listen(prepared.suite, tasks, prepared.environ, cancel)
    except Exception as error:  # Even a fault of its own must not keep a change from its trials.
        prepared.run.tell(Notice(f"{_UNHEARD} {one_line(repr(error))}"))
        return prepared
    started = {trial.variant for trial in prepared.run.trials if not trial.reused}
    unreached = {each.variant for each in contexts if each.unreached} - started
    untested, notices = _findings(prepared, contexts, unreached)
    for each in untested:
        reporter.notice(f"Not tested with {each.variant}: {each.what}. {each.why}")
    if untested or unreached:
        prepared = prepare_without(prepared, unreached, untested)
    prepared.run.contexts = contexts
    prepared.run.tell(*notices)
    return prepared


def _compared_tasks(prepared: Prepared) -> dict[str, list[Task]]:
    """Return the tasks that each ready variant with a CLI runs in both arms."""
    plan, tasks = prepared.plan, defaultdict(list)
    for cell in plan.cells:
        if cell.paired and cell.variant not in plan.unready:
            arms = (variants[cell.variant] for variants in plan.suite.variants.values())
            if all(variant.settings.agent in CLIS for variant in arms):
                tasks[cell.variant].append(plan.tasks[cell.task])
    return dict(tasks)


def _findings(
    prepared: Prepared, contexts: Sequence[VariantContext], unreached: set[str]
) -> tuple[list[Untested], list[Notice]]:
    """Return what no trial can test. A file that is another variant's is tested by that one."""
    suite = prepared.suite
    running = {cell.variant for cell in prepared.plan.cells if cell.paired} - unreached
    tested = {
        path for arm in suite.variants.values() for name in running for path in arm[name].files
    }
    untested, notices = [], []
    for each in contexts:
        files = [found.what for found in each.untested]
        if each.meant_for_others and tested.issuperset(files):
            why = f"{each.variant} was not run, as its CLI does not load {first_few(files)}."
            notices += [Notice(why)] if each.variant in unreached else []
        else:
            untested += each.untested
        if problem := each.head.problem or (each.base and each.base.problem):
            notices.append(Notice(f"{each.variant}: {_UNHEARD} {problem}"))
    return untested, notices
