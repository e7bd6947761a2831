"""What an import is told beyond its sources: prices, tasks and names."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from fairtrial.agents.prices import Price
from fairtrial.config.load import Request, load
from fairtrial.config.locate import locate, missing
from fairtrial.config.source import Source
from fairtrial.config.suite import Task
from fairtrial.formats.harbor.folder import Context, Folder
from fairtrial.formats.nasde.prices import PRICING_FILE, load_prices
from fairtrial.guards.redaction import SECRETS
from fairtrial.repo.trees import Tree


@dataclass(frozen=True)
class Choices:
    suite: str = "default"
    prices: Mapping[str, Price] = field(default_factory=dict)
    reprice: bool = False
    tasks: Mapping[str, Task] = field(default_factory=dict)
    """Where the prompts and the judge's guidance come from, by name."""
    variant: str | None = None
    tag: str | None = None


def from_project(choices: Choices, config: Path, environ: Mapping[str, str]) -> Choices:
    """Add a project's name, prices and tasks. A config that holds nothing but prices will do."""
    request = Request(config=config, tasks_from_head=True, need_secrets=False)
    tree, path = locate(request.directory, config, None)
    source = Source.read(tree, path, environ) if path else None
    if source is None:
        raise missing(request.directory, config, None)
    if not (source.config.tasks or source.config.nasde):
        prices = {name: Price(**dict(entry)) for name, entry in source.config.prices.items()}
        return replace(choices, suite=source.config.name or choices.suite, prices=prices)
    suite = load(request, environ)
    SECRETS.add(*suite.secrets)
    tasks = {task.name: task for task in suite.tasks}
    return replace(choices, suite=suite.name, prices=suite.prices, tasks=tasks)


def from_pricing_file(choices: Choices, path: Path, notices: list[str]) -> Choices:
    """Add the prices of a pricing.toml, which is named by its path or its folder's."""
    if path.is_dir():
        path /= PRICING_FILE
    path = path.resolve()
    folder = Folder(Tree(path.parent), "", Context({}, notices=notices))
    return replace(choices, prices={**choices.prices, **load_prices(folder, path.name)})
