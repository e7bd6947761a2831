"""What the models of a config's variants receive, with no task, credential or money."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, replace

from fairtrial.agents.registry import CLIS
from fairtrial.config import shootout
from fairtrial.config.load import Request, load
from fairtrial.config.overlay import overlay
from fairtrial.config.suite import Suite, Task, Variant
from fairtrial.engine.listening import listen
from fairtrial.errors import ServiceError
from fairtrial.records.base import Arm
from fairtrial.records.context import VariantContext
from fairtrial.trials.probe import PROMPT

MOST_STRANGERS = 8
"""How many of a fork's variants are started."""


@dataclass(frozen=True)
class Described:
    contexts: list[VariantContext]
    notices: list[str]
    compared: bool
    """Whether there was a base. A variant with no `base` of its own is then unchanged, or new."""


def describe(suite: Suite, environ: Mapping[str, str], cancel: threading.Event) -> Described:
    """Start the CLI of each variant in the workspace of its first task."""
    heads = suite.variants["head"]
    tasks = {name: _tasks_of(suite, heads[name]) for name in heads if _has_cli(suite, name)}
    contexts = listen(suite, tasks, environ, cancel) if tasks else []
    if cancel.is_set():
        raise ServiceError("Listening to the CLIs was interrupted.", "Start it again.")
    others = [
        f"{name} runs no agent CLI, so it is left out." for name in heads if name not in tasks
    ]
    return Described(contexts, [*suite.notices, *others], "base" in suite.variants)


def load_untrusted(request: Request) -> Suite:
    """Load the variants with a CLI that a stranger changed, for Docker whatever the config says.

    The configs can read no variable, and none of their tasks is fetched or built.
    """
    selection = request.selection.model_copy(update={"tasks": [shootout.TASK]})
    request = replace(request, need_secrets=False, prompt=PROMPT, selection=selection)
    suite = load(request, {"GITHUB_ACTIONS": "true"})
    before = {name: each.fingerprint for name, each in suite.variants.get("base", {}).items()}
    changed = [
        (name, head)
        for name, head in suite.variants["head"].items()
        if _has_cli(suite, name) and before.get(name) != head.fingerprint
    ]
    notices = [f"Only {MOST_STRANGERS} variants are shown."] if changed[MOST_STRANGERS:] else []
    variants: dict[Arm, Mapping[str, Variant]] = {
        **suite.variants,
        "head": dict(changed[:MOST_STRANGERS]),
    }
    return replace(suite, sandbox="docker", variants=variants, notices=notices)


def _has_cli(suite: Suite, name: str) -> bool:
    return all(arm[name].settings.agent in CLIS for arm in suite.variants.values() if name in arm)


def _tasks_of(suite: Suite, variant: Variant) -> list[Task]:
    """Return the tasks in whose workspace a variant's arms differ, or else all that it runs."""
    if not suite.tasks:
        raise next(iter(suite.broken.values()))
    own = [task for task in suite.tasks if variant.tasks is None or task.name in variant.tasks]
    own = [task for task in own if not task.quarantined] or list(suite.tasks)
    base = suite.variants.get("base", {}).get(variant.name, variant)
    return [
        t for t in own if overlay(base, t).fingerprint != overlay(variant, t).fingerprint
    ] or own
