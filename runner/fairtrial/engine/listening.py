"""Hears what each variant's CLI would send its model, with the arms side by side."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial

from fairtrial.agents.installed import MANIFEST
from fairtrial.config.overlay import overlay
from fairtrial.config.suite import Suite, Task, Variant
from fairtrial.context.attribution import heard, read_from_files
from fairtrial.context.reach import Change, Sighting
from fairtrial.context.request import first_request
from fairtrial.context.setup import Setup
from fairtrial.engine.pool import Pool, as_they_end
from fairtrial.errors import FairtrialError
from fairtrial.guards.redaction import SECRETS
from fairtrial.guards.text import one_line, start_of
from fairtrial.records.context import VariantContext
from fairtrial.trials.boxes import Resources, open_resources
from fairtrial.trials.load_failures import first_of_each
from fairtrial.trials.probe import PROMPT, is_subscribed, probe, probe_tools
from fairtrial.trials.sandboxes import MOST_JOBS

MOST_WORKSPACES = 4
"""A change that would have to be heard in more is taken to reach the model."""
DIFF_LINES = 60
DIFF_WIDTH = 300


def listen(
    suite: Suite,
    tasks: Mapping[str, Sequence[Task]],
    environ: Mapping[str, str],
    cancel: threading.Event,
) -> list[VariantContext]:
    """Return what the model of each named variant receives on the first of its tasks.

    A change counts as unreached only if it is so on all of them. A CLI that cannot be heard gives
    a context with a `problem`. After a cancellation the list is empty.
    """
    SECRETS.add(*suite.secrets)
    tasks = {name: sorted(each, key=_limits_tools) for name, each in tasks.items()}
    with ExitStack() as stack:
        try:
            resources: Resources | str = stack.enter_context(open_resources(suite, environ))
        except FairtrialError as error:
            resources = str(error)
        pool = stack.enter_context(Pool(MOST_JOBS))
        listener = _Listener(suite, resources, environ, pool, cancel)
        found = listener.contexts([(name, each[0]) for name, each in tasks.items()])
        for context in found:
            if context.unreached and not listener.is_unreached_elsewhere(context, tasks):
                context.unreached, context.untested = False, []
    return [] if cancel.is_set() else [SECRETS.record(context) for context in found]


@dataclass(frozen=True)
class _Listener:
    _suite: Suite
    _resources: Resources | str
    """Or the reason why there are none."""
    _environ: Mapping[str, str]
    _pool: Pool
    _cancel: threading.Event

    def contexts(self, wanted: Sequence[tuple[str, Task]]) -> list[VariantContext]:
        self._fetch_ahead(wanted)
        setups = ([Setup(each, task) for each in self._arms(name)] for name, task in wanted)
        submit = self._pool.submit
        started = [[submit(partial(self._sight, each)) for each in arms] for arms in setups]
        list(as_they_end((future for arms in started for future in arms), self._cancel))
        if self._cancel.is_set():
            return []
        return [_joined([future.result() for future in arms]) for arms in started]

    def is_unreached_elsewhere(
        self, context: VariantContext, tasks: Mapping[str, Sequence[Task]]
    ) -> bool:
        """Tell whether a change is unreached in the other tasks' workspaces too."""
        name = context.variant
        _, *others = _one_for_each_workspace(self._arms(name), tasks[name])
        if len(others) >= MOST_WORKSPACES:
            return False
        if any(_names_a_file(task, context) for task in tasks[name]):
            return False
        return all(each.unreached for each in self.contexts([(name, task) for task in others]))

    def _arms(self, name: str) -> list[Variant]:
        """Return a variant's head, after its base if that differs."""
        head, base = (self._suite.variants.get(arm, {}).get(name) for arm in ("head", "base"))
        assert head
        return [base, head] if base and base.fingerprint != head.fingerprint else [head]

    def _fetch_ahead(self, wanted: Sequence[tuple[str, Task]]) -> None:
        """Install the CLIs while the probes wait for their images."""
        resources = self._resources
        if isinstance(resources, str):
            return
        tools = {t: None for name, _ in wanted for v in self._arms(name) for t in probe_tools(v)}

        def fetch() -> None:
            with suppress(FairtrialError, OSError):  # The probe that needs it tells why.
                for tool in tools:
                    resources.sandbox.install(tool)

        threading.Thread(target=fetch, daemon=True).start()

    def _sight(self, setup: Setup) -> Sighting:
        if isinstance(self._resources, str):
            return _unheard(setup, self._resources)
        subscribed = is_subscribed(setup.variant.settings, self._environ)
        try:
            sent = probe(self._resources, setup.task, setup.variant, subscribed=subscribed)
        except (FairtrialError, OSError) as error:
            return _unheard(setup, str(error))
        request = first_request(sent.requests, PROMPT)
        if request is None:
            return _unheard(setup, f"The {setup.agent.name} CLI sent no request. {sent.ending}")
        context = heard(setup, request)
        remote = [each for each in sent.load_failures if each.key in setup.remote_parts]
        local = [each for each in sent.load_failures if each not in remote]
        context.load_failures = first_of_each([*setup.variant.load_failures, *local])
        context.need_network = sorted(each.title for each in remote)
        return Sighting(setup, request, context)


def _unheard(setup: Setup, why: str) -> Sighting:
    context = read_from_files(setup)
    context.problem = one_line(SECRETS.text(why), 600)
    return Sighting(setup, None, context)


def _joined(arms: Sequence[Sighting]) -> VariantContext:
    *before, head = arms
    setup = head.setup
    found = VariantContext(
        variant=setup.variant.name, agent=setup.agent.name, task=setup.task.name, head=head.context
    )
    if not before:
        return found
    found.base = before[0].context
    if before[0].request and head.request:
        change = Change(before[0], head)
        found.diff = [start_of(SECRETS.text(each), DIFF_WIDTH) for each in change.diff[:DIFF_LINES]]
        found.diff_lines = len(change.diff)
        found.untested, found.unreached = change.untested, change.unreached
        found.meant_for_others = change.only_passed_over
    return found


def _one_for_each_workspace(arms: Sequence[Variant], tasks: Sequence[Task]) -> Iterator[Task]:
    """Yield the first task of each group in which the CLI is given the same set-up."""
    seen = set()
    for task in tasks:
        given = (overlay(variant, task).fingerprint for variant in arms)
        own_skills = frozenset(path for path in task.paths if path.endswith(MANIFEST))
        own_skills -= overlay(arms[-1], task).removed
        env = frozenset({**task.environment.env, **task.session.env}.items())
        key = *given, *task.skills, own_skills, task.skills_dir, env, _limits_tools(task)
        if key not in seen:
            seen.add(key)
            yield task


def _limits_tools(task: Task) -> bool:
    return task.session.tools is not None


def _names_a_file(task: Task, context: VariantContext) -> bool:
    texts = [task.session.system_prompt or "", *(step.prompt for step in task.steps)]
    texts += [file.text for skill in task.skills.values() for file in skill.values()]
    names = (each.what.rpartition("/")[2] for each in context.untested)
    return any(name in text for name in names for text in texts)
