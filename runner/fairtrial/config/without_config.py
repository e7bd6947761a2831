"""A repository whose skills have evals, as a suite that needs no fairtrial.yml."""

from collections.abc import Mapping

from fairtrial.agents import registry
from fairtrial.config.hidden import Hidden
from fairtrial.config.schema import ConfigFile, JudgeEntry, VariantEntry
from fairtrial.config.setup.finding import Finder
from fairtrial.config.source import CONFIG_NAMES, Source
from fairtrial.formats.evals.finding import patterns_in
from fairtrial.records.run import Selection
from fairtrial.repo.trees import Tree

PATH = "."
"""Stands where a config would, so that `--config` finds the suite again."""
_NAME = "default"
_DEFAULT_AGENT = "claude"


def has_evals(tree: Tree) -> bool:
    """Tell whether a repository, or a folder that is itself a skill or a plugin, has evals."""
    # Listing any other folder, such as a home folder, could take minutes.
    marks = ("SKILL.md", ".claude-plugin", "skills")
    is_project = tree.git or any((tree.root / mark).exists() for mark in marks)
    return bool(is_project and patterns_in(tree))


def of_evals(tree: Tree, selection: Selection, environ: Mapping[str, str]) -> Source:
    """Make up a config that runs a tree's evals with all its skills and plugins installed."""
    finder = Finder(tree, "", sorted(tree.names("", Hidden([]).within(tree))))
    agents = _agents(selection)
    variants = {}
    for agent in agents:
        choice = finder.choose([agent])
        variants[agent] = VariantEntry(
            agent=agent,
            model=registry.find(agent).default_model,
            skills=choice.skills,
            plugins=choice.plugins,
        )
    config = ConfigFile(
        name=_NAME,
        tasks=list(patterns_in(tree)),
        variants=variants,
        judge=None if selection.judge_model else judge_for(agents[0]),
    )
    return Source(tree, PATH, config, environ)


def is_made_up(source: Source) -> bool:
    return source.document is None and (source.path, source.config.name) == (PATH, _NAME)


def on_base(tree: Tree, selection: Selection, environ: Mapping[str, str]) -> Source:
    """Return the base's config, for a head that has none. Deleting one does not shed its rules."""
    written = (Source.read(tree, name, environ) for name in CONFIG_NAMES)
    return next(filter(None, written), None) or of_evals(tree, selection, environ)


def judge_for(agent: str) -> JudgeEntry:
    """Return a judge that the agent's own credential can pay for, where there is one."""
    backend = agent if agent == "codex" else _DEFAULT_AGENT
    return JudgeEntry.model_validate(
        {"agent": backend, "model": registry.find(backend).default_model}
    )


def _agents(selection: Selection) -> list[str]:
    named = [each.partition("@")[0] for each in selection.variants]
    by_model = map(registry.agent_for_model, selection.models)
    agents = [name for name in named if name in registry.CLIS] or list(by_model)
    return list(dict.fromkeys(agents)) or [_DEFAULT_AGENT]
