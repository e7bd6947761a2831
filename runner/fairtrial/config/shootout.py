"""A config made from the command line alone: one prompt, on several models."""

from collections.abc import Mapping
from dataclasses import replace

from fairtrial.agents import registry
from fairtrial.agents.base import Settings
from fairtrial.config.judging import backend_for
from fairtrial.config.schema import ConfigFile, JudgeEntry, TaskEntry, VariantEntry
from fairtrial.config.source import CONFIG_NAMES, Source
from fairtrial.errors import ConfigError, CredentialError
from fairtrial.records.run import Selection
from fairtrial.repo.trees import Tree, join

TASK = "prompt"
_AGENTS = ("claude", "codex", "gemini")
_NICKNAMES = {"gpt": "codex"}


def on_config(source: Source, prompt: str) -> Source:
    """A config's variants, judge and sandbox, with the prompt as the only task."""
    variants = {n: v.model_copy(update={"tasks": None}) for n, v in source.config.variants.items()}
    changes = {"tasks": [_task(prompt)], "variants": variants, "quarantine": {}, "nasde": None}
    rules = {name: rule for name, rule in source.config.rules.items() if not rule.tasks}
    return replace(source, config=source.config.model_copy(update={**changes, "rules": rules}))


def standalone(
    tree: Tree, folder: str, prompt: str, selection: Selection, environ: Mapping[str, str]
) -> Source:
    variants = {model: _variant(model) for model in selection.models or _AGENTS}
    judge = None if selection.no_judge else _judge(selection.judge_model, environ)
    config = ConfigFile(name="shoot-out", tasks=[_task(prompt)], variants=variants, judge=judge)
    source = Source(tree, join(folder, CONFIG_NAMES[0]), config, environ)
    if not (judge or selection.no_judge):
        source.notices.append("Nothing is judged: neither Claude Code nor Codex is logged in.")
    return source


def _task(prompt: str) -> TaskEntry:
    if not prompt.strip():
        raise ConfigError("The prompt is empty.", "Say what the agents should do.")
    return TaskEntry(name=TASK, prompt=prompt)


def _variant(model: str) -> VariantEntry:
    """An agent's name stands for its default model."""
    name = _NICKNAMES.get(model.lower(), model.lower())
    if name in registry.CLIS:
        return VariantEntry(agent=name)
    return VariantEntry(agent=registry.agent_for_model(model), model=model)


def _judge(model: str | None, environ: Mapping[str, str]) -> JudgeEntry | None:
    if model:
        return JudgeEntry.model_validate({"agent": backend_for(model), "model": model})
    for name in ("claude", "codex"):
        try:
            registry.find(name).login(Settings(agent=name), environ)
        except CredentialError:
            continue
        return JudgeEntry.model_validate({"agent": name})
    return None
