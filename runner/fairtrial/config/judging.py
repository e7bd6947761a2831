"""The config's judge."""

import re
from dataclasses import replace

from fairtrial.agents import registry
from fairtrial.agents.base import Settings
from fairtrial.config import rubrics
from fairtrial.config.hidden import Hidden
from fairtrial.config.source import Source
from fairtrial.config.suite import JudgeSetup
from fairtrial.config.variants import model_settings
from fairtrial.errors import ConfigError
from fairtrial.files import fingerprint
from fairtrial.repo.trees import join

_CLI_BACKENDS = ("claude", "codex")


def configured(source: Source, hidden: Hidden) -> JudgeSetup | None:
    """As it is written. It has yet to be `prepared`."""
    entry = source.config.judge
    if entry is None:
        return source.nasde.judge if source.nasde else None
    variables = source.variables()
    with source.at("judge", "rubric"):
        preset, dimensions = rubrics.read(entry.rubric, source)
    with source.at("judge", "env"):
        env = variables.each(entry.env)
    with source.at("judge"):
        settings = model_settings(entry, variables)
    written = entry.model_dump(exclude={"rubric", "model"}, exclude_defaults=True)
    setup = JudgeSetup(
        settings=settings,
        fingerprint=fingerprint(written, preset, [each.model_dump() for each in dimensions]),
        repeats=entry.repeats,
        preset=preset,
        metrics=tuple(entry.metrics),
        dimensions=tuple(dimensions),
        seconds=entry.timeout,
        env=env,
        image=entry.image,
        unset=tuple(variables.unset),
    )
    return with_folder(setup, source, hidden)


def default(backend: str) -> JudgeSetup:
    return JudgeSetup(Settings(agent=backend), fingerprint=backend)


def with_folder(setup: JudgeSetup, source: Source, hidden: Hidden) -> JudgeSetup:
    """A `command` judge runs in the config's folder. The files that it names are a part of it."""
    if not setup.settings.command:
        return setup
    named = []
    for word in re.findall(r"""'([^']+)'|"([^"]+)"|([^\s'";|&<>()=]+)""", setup.settings.command):
        try:
            if file := source.tree.read(join(source.folder, "".join(word)[:255])):
                named.append(file.blob_id)
        except ConfigError:
            continue
    return replace(
        setup,
        fingerprint=fingerprint(setup.fingerprint, named),
        scripts=tuple(named),
        folder=source.tree.bundle(source.folder, hidden.results(source.tree)),
    )


def prepared(setup: JudgeSetup, model: str | None = None) -> JudgeSetup:
    settings = replace(setup.settings, model=model or setup.settings.model)
    if settings.agent in _CLI_BACKENDS:
        settings = registry.find(settings.agent).prepare(settings)
    chosen = [settings.agent, settings.model, settings.version]
    return replace(setup, settings=settings, fingerprint=fingerprint(setup.fingerprint, chosen))


def backend_for(model: str) -> str:
    agent = registry.agent_for_model(model)
    if agent not in _CLI_BACKENDS:
        raise ConfigError(
            f"Neither Claude Code nor Codex can judge with {model}.",
            "Use the judge `openai` with a `base_url` that serves it.",
        )
    return agent
