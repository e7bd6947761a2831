"""The judge of `fairtrial judge`: its flags over the config's judge."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from fairtrial.agents.base import Settings
from fairtrial.config import judging, rubrics
from fairtrial.config.hidden import Hidden
from fairtrial.config.locate import locate
from fairtrial.config.schema import ConfigFile
from fairtrial.config.source import CONFIG_NAMES, Source
from fairtrial.config.spelling import suggestion
from fairtrial.config.suite import JudgeSetup
from fairtrial.errors import ConfigError
from fairtrial.files import fingerprint
from fairtrial.repo.trees import join

_BACKENDS = ("claude", "codex", "anthropic", "openai", "command")


def judge_setup(
    saved: JudgeSetup | None,
    *,
    agent: str | None = None,
    model: str | None = None,
    rubric: str | None = None,
    repeats: int | None = None,
    command: str | None = None,
    base_url: str | None = None,
    directory: Path,
    environ: Mapping[str, str],
) -> JudgeSetup:
    """A rubric file and a command are relative to `directory`."""
    backend = _backend(saved, agent, model, command)
    setup = saved or judging.default(backend)
    if setup.settings.agent != backend:
        setup = replace(setup, settings=Settings(agent=backend), env={}, folder=None, unset=())
    settings = replace(
        setup.settings,
        command=command or setup.settings.command,
        base_url=base_url or setup.settings.base_url,
    )
    if (backend == "command") != bool(settings.command):
        raise ConfigError("The `command` judge and --command go together.", "Give both or neither.")
    setup = replace(
        _with_rubric(setup, rubric, directory) if rubric else setup,
        settings=settings,
        repeats=repeats or setup.repeats,
        fingerprint=fingerprint(setup.fingerprint, rubric, repeats, command, base_url),
    )
    if command:
        tree, _ = locate(directory, None, None)
        folder = tree.path_of(directory)
        source = Source(tree, join(folder, CONFIG_NAMES[0]), ConfigFile(), environ)
        setup = judging.with_folder(setup, source, Hidden([]))
    return judging.prepared(setup, model)


def _backend(
    saved: JudgeSetup | None, agent: str | None, model: str | None, command: str | None
) -> str:
    if agent and agent.lower() not in _BACKENDS:
        raise ConfigError(f"There is no judge named {agent}.", suggestion(agent, _BACKENDS))
    if agent or command:
        return (agent or "command").lower()
    if saved:
        return saved.settings.agent
    return judging.backend_for(model) if model else "claude"


def _with_rubric(setup: JudgeSetup, rubric: str, directory: Path) -> JudgeSetup:
    path = directory / rubric
    if path.is_file():
        dimensions = tuple(rubrics.from_file(path.read_bytes(), rubric))
        return replace(setup, preset=None, metrics=(), dimensions=dimensions)
    if "/" in rubric or "." in rubric:
        raise ConfigError(f"The rubric {rubric} does not exist.", "Name a file or a preset.")
    return replace(setup, preset=rubric.lower(), metrics=(), dimensions=())
