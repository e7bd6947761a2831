"""fairtrial list"""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

import click

from fairtrial.agents.base import Settings
from fairtrial.agents.registry import AGENTS
from fairtrial.cli.console import say
from fairtrial.cli.options import config_options
from fairtrial.config.load import Request, load
from fairtrial.config.locate import locate
from fairtrial.config.suite import Suite
from fairtrial.config.without_config import has_evals
from fairtrial.errors import CredentialError
from fairtrial.guards.text import one_line
from fairtrial.judge.rubrics import PRESETS

Row = tuple[str, str]
KINDS = ("agents", "tasks", "variants", "presets")


@click.command("list")
@click.argument("kind", type=click.Choice(KINDS, case_sensitive=False), required=False)
@config_options
def command(kind: str | None, config: Path | None, directory: Path) -> None:
    """Show agents, tasks, variants and the judge's presets, or one of these."""
    sections: dict[str, Callable[[], Iterator[Row]]] = {"agents": _agents}
    wanted = kind in ("tasks", "variants")
    if wanted or (not kind and (config or _has_a_suite(directory))):
        suite = load(Request(directory, config, all_variants=True, need_secrets=False), os.environ)
        sections |= {"tasks": lambda: _tasks(suite), "variants": lambda: _variants(suite)}
        for notice in suite.notices:
            say(f"Note: {notice}", err=True)
    sections["presets"] = _presets
    for number, name in enumerate([kind] if kind else sections):
        rows = list(sections[name]())
        width = max((len(row[0]) for row in rows), default=0)
        say("\n" * bool(number) + name.capitalize())
        for first, rest in rows:
            say(f"  {first:<{width}}  {rest}".rstrip())


def _has_a_suite(directory: Path) -> bool:
    tree, path = locate(directory, None, None)
    return bool(path) or has_evals(tree)


def _agents() -> Iterator[Row]:
    for name, agent in AGENTS.items():
        if not (install := agent.install(Settings(name))):
            yield name, "built in"
            continue
        try:
            state = f"ready with {agent.login(Settings(name), os.environ).source}"
        except CredentialError as error:
            state = f"not ready. {error}"
        yield name, f"{install.version}, {state}"


def _tasks(suite: Suite) -> Iterator[Row]:
    for task in suite.tasks:
        note = f"quarantined: {task.quarantined}" if task.quarantined else task.steps[0].prompt
        kind = "trigger" if task.is_trigger else "eval" if task.skill else task.format
        yield task.name, f"{kind}, {one_line(note, 80)}"
    for name, error in suite.broken.items():
        yield name, f"broken. {error}"


def _variants(suite: Suite) -> Iterator[Row]:
    for name, variant in suite.variants["head"].items():
        settings = variant.settings
        parts = [
            settings.agent,
            settings.model,
            settings.effort and f"effort {settings.effort}",
            variant.strategy if variant.strategy != "plain" else None,
            f"plugins {' '.join(settings.plugins)}" if settings.plugins else None,
            f"skills {' '.join(variant.skills)}" if variant.skills else None,
        ]
        yield name, ", ".join(filter(None, parts))


def _presets() -> Iterator[Row]:
    for name, dimensions in PRESETS.items():
        yield name, ", ".join(dimension.name for dimension in dimensions)
