"""Makes up what a repository's config lacks, so that `context` works before `init`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from fairtrial.agents.registry import CLIS
from fairtrial.config.load import Request
from fairtrial.config.locate import earlier_path, locate
from fairtrial.config.schema import ConfigFile, VariantEntry
from fairtrial.config.source import Source
from fairtrial.onboarding.starter import survey
from fairtrial.repo.trees import Tree
from fairtrial.trials.probe import PROMPT


def completed(request: Request, environ: Mapping[str, str]) -> Request:
    """Return the request with a task in the repository's own workspace and `init`'s variants.

    Each is added only where the config has none. A config that the base lacks serves both arms.
    """
    tree, path = locate(request.directory, request.config, request.head)
    source = Source.read(tree, path, environ) if path else None
    if source is None and request.config and not (request.directory / request.config).is_dir():
        return request  # Loading it says what is missing.
    config = source.config if source else ConfigFile()
    if not (source and (config.variants or config.nasde)):
        folder = (
            source.folder if source else tree.path_of(request.directory / (request.config or ""))
        )
        variants = _variants(tree, folder, request.selection.variants)
        return replace(
            request, prompt=PROMPT, stand_in=config.model_copy(update={"variants": variants})
        )
    if request.base and not _has_config(tree.at(request.base), source):
        return replace(request, prompt=PROMPT, stand_in=config)
    if not (config.tasks or config.nasde):
        return replace(request, prompt=PROMPT, config=tree.root / source.path)
    return request


def _has_config(base: Tree, head: Source) -> bool:
    return base.exists(earlier_path(head.path, head.tree, base))


def _variants(tree: Tree, folder: str, asked: Sequence[str]) -> dict[str, VariantEntry]:
    """Return one for each CLI that the folder is set up for, or that was asked for by name."""
    found = survey(tree, folder)
    names = [name for name in asked if name in CLIS] or found.agents
    return {
        name: VariantEntry(
            agent=name,
            model=CLIS[name].default_model,
            skills=found.choice.skills,
            plugins=found.choice.plugins if CLIS[name].loads_plugins else [],
        )
        for name in names
    }
