"""`fairtrial mine`: tasks from the repository's own history."""

import os
import posixpath
import signal
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from fairtrial.cli.console import progress, say
from fairtrial.cli.options import PATH, config_options
from fairtrial.config.hidden import Hidden, ancestors
from fairtrial.config.load import bare_suite
from fairtrial.config.locate import locate, missing
from fairtrial.config.schema import ConfigFile
from fairtrial.config.source import CONFIG_NAMES, Source
from fairtrial.engine.workbench import workbench
from fairtrial.errors import ConfigError
from fairtrial.guards.text import counted, one_line
from fairtrial.onboarding import starter
from fairtrial.onboarding.commits import Commit, history, small_first
from fairtrial.onboarding.ecosystems import detect
from fairtrial.onboarding.mining import Miner, Outcome
from fairtrial.onboarding.task_folders import add_pattern, write_task
from fairtrial.records.folder import write_atomically
from fairtrial.repo.trees import join

TASKS_FOLDER = ".bench/tasks"
_COUNT = click.IntRange(1)


@click.command(context_settings={"show_default": True})
@click.argument("folder", type=PATH, required=False)
@config_options
@click.option("--limit", type=_COUNT, default=10, help="Stop at this many new tasks.")
@click.option("--commits", type=_COUNT, default=300, help="Look at this many, newest first.")
@click.option("--command", "--check", help="The test command; {tests} is the changed test files.")
@click.option("--image", help="An image with the project's tools.")
@click.option("--setup", help="The command that installs the project's dependencies.")
@click.option("--sandbox", type=click.Choice(["docker", "local"]), help="In place of the config's.")
@click.option("--attempts", "--repeats", type=_COUNT, default=3, help="Test runs on each side.")
@click.option("--jobs", type=_COUNT, help="Commits at once.")
@click.option("--out", type=PATH, metavar="DIR", help=f"Default: {TASKS_FOLDER} by the config.")
def command(config: Path | None, directory: Path, out: Path | None, **given: Any) -> None:
    """Make tasks of commits whose tests fail before them and pass after. No model is called.

    With FOLDER, only commits that change it are tried, and it is the tasks' workspace.
    """
    source = _source(directory, config, given["sandbox"])
    tree = source.tree
    if not (tree.git and tree.git.commit("HEAD")):
        raise ConfigError(f"{tree.root} has no git history to mine.", "Run this in a clone.")
    place = tree.path_of(directory / out) if out else join(source.folder, TASKS_FOLDER)
    miner = _miner(source, tree.path_of(directory / (given["folder"] or "")), place, given)
    commits = list(history(tree.git, miner.folder, given["commits"], miner.hidden.within(tree)))
    mined = {path[-7:] for path in tree.glob(join(place, "*"))}
    fresh = [commit for commit in commits if commit.id[:7] not in mined]
    outcomes = [Outcome(commit, dropped=why) for commit in fresh if (why := commit.unfit())]
    fit = small_first(commit for commit in fresh if not commit.unfit())
    say(
        f"Of {counted(len(fresh), 'commit')}, {len(fit)} could be tasks. "
        f"Trying the small ones first, for {counted(given['limit'], 'task')}."
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that containers are removed.
    if listed := len(fresh) < len(commits):
        say(f"{counted(len(commits) - len(fresh), 'commit')} had been mined already.")
        _list_in_config(source, place)
    with (
        workbench(bare_suite(source), os.environ, given["jobs"]) as bench,
        progress("Commits", len(fit)) as ended,
    ):
        if not given["jobs"]:  # Tests keep a processor busy, unlike an agent that awaits its model.
            bench = replace(bench, jobs=min(bench.jobs, os.cpu_count() or 1))
        for outcome in miner.outcomes(fit, bench, given["attempts"], given["limit"]):
            outcomes.append(outcome)
            if outcome.kept:
                folder = join(place, outcome.commit.name)
                write_task(outcome.kept, tree.root, folder, miner.folder, outcome.commit.id[:7])
            ended(_line(outcome), len(fit))
            if outcome.kept and not listed:  # At once, so that Ctrl-C leaves a usable suite.
                _list_in_config(source, place)
                listed = True
    _summarise(outcomes, place, tree.git.shallow)
    if listed:
        say("Next: read over each task.yml's prompt, then run `fairtrial check`.")


def _source(directory: Path, config: Path | None, sandbox: str | None) -> Source:
    tree, path = locate(directory, config, None)
    source = Source.read(tree, path, os.environ) if path else None
    if config and not source:
        raise missing(directory, config, None)
    if source is None:
        path = join(tree.path_of(directory), CONFIG_NAMES[0])
        source = Source(tree, path, ConfigFile(), os.environ)
    return replace(
        source, config=source.config.model_copy(update={"sandbox": sandbox} if sandbox else {})
    )


def _miner(source: Source, folder: str, place: str, given: dict[str, Any]) -> Miner:
    if not source.tree.is_dir(folder):
        raise ConfigError(f"{folder} is not a folder of this repository.", "Check the path.")
    if place in ancestors(folder) or (source.tree.root / place).is_file():
        raise ConfigError(
            f"{place or '.'} cannot hold the tasks.", "Give --out a folder of their own."
        )
    hidden = Hidden([source], [place])
    ecosystem = detect(source.tree.names(folder, hidden.within(source.tree, folder)))
    if not (ecosystem or given["command"]):
        raise ConfigError(
            "This is no project for pytest, npm test, go test or cargo test.",
            "Give its test command with --command, and if need be --image and --setup.",
        )
    own = given["command"], given["image"], given["setup"]
    return Miner(source, hidden, folder, ecosystem, *own, on_step=_show_step)


def _show_step(commit: Commit, step: str) -> None:
    say(f"  {commit.id[:7]}: {step}")


def _line(outcome: Outcome) -> str:
    commit = f"{outcome.commit.id[:7]} {one_line(outcome.commit.subject, 60)}"
    if outcome.kept is None:
        return f"dropped {commit}: {outcome.dropped}"
    return "\n  Warning: ".join([f"kept {commit}", *outcome.kept.warnings])


def _summarise(outcomes: list[Outcome], place: str, shallow: bool) -> None:
    reasons = Counter(each.dropped.partition(":")[0] for each in outcomes if each.dropped)
    kept = len(outcomes) - reasons.total()
    say(f"\nKept {counted(kept, 'task')} of {counted(len(outcomes), 'commit')}, in {place}.")
    for reason, count in reasons.most_common():
        say(f"  {count} dropped because {reason}")
    if not kept and any(not each.commit.unfit() for each in outcomes):
        say("If builds or tests fail throughout, set --image, --setup and --command.")
    if shallow:
        say("This clone is shallow. `git fetch --unshallow` brings in the rest of its history.")


def _list_in_config(source: Source, place: str) -> None:
    pattern = posixpath.relpath(f"/{place}", f"/{source.folder}") + "/*"
    path = source.tree.root / source.path
    if not path.exists():
        found = starter.survey(source.tree, source.folder)
        write_atomically(path, starter.config_text(found, source.config.sandbox, pattern))
        say(f"Wrote {source.path}.")
    elif not {pattern, pattern[:-2]}.isdisjoint(
        t for t in source.config.tasks if isinstance(t, str)
    ):
        return
    elif source.document and add_pattern(path, pattern):
        say(f"Added {pattern} to the tasks of {source.path}.")
    else:
        say(f"Add {pattern} to `tasks` in your fairtrial.yml.")
