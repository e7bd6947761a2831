"""`fairtrial init`: a first config and workflow."""

import re
from pathlib import Path

import click

from fairtrial.cli.console import say
from fairtrial.cli.options import config_options
from fairtrial.config.source import CONFIG_NAMES
from fairtrial.guards.text import first_few
from fairtrial.onboarding import action_address, starter
from fairtrial.records.folder import write_atomically
from fairtrial.repo.trees import Tree, join


@click.command()
@config_options
@click.option(
    "--action",
    metavar="OWNER/REPO[@REF]",
    help="Where the Action is hosted. By default, where this was installed from.",
)
def command(config: Path | None, directory: Path, action: str | None = None) -> None:
    """Write a short fairtrial.yml and a workflow. Nothing is overwritten."""
    address = action_address.as_installed() if action is None else action_address.as_written(action)
    present = (name for name in CONFIG_NAMES if (directory / name).exists())
    target = directory / (config or next(present, CONFIG_NAMES[0]))
    tree = Tree.around(target.parent)
    folder = tree.path_of(target.parent)
    found = starter.survey(tree, folder)
    ecosystem, agents = found.ecosystem, found.paying_agents
    say(f"Instruction files: {_listed(found.instructions)}")
    say(f"Skills: {_listed(found.skills)}")
    say(f"Plugins: {_listed(found.plugins)}")
    say(f"Evals: {_listed(found.evals)}")
    say(f"Agents: {', '.join(found.chosen_agents)}")
    say(f"Language: {ecosystem.language if ecosystem else 'not recognised'}")
    say(f"Test command: {ecosystem.runner if ecosystem else 'give one to `mine --command`'}\n")

    path = join(folder, target.name)
    suite = folder if target.name in CONFIG_NAMES else join(folder, target.stem)
    name = "-".join(["fairtrial", *re.findall(r"\w+", suite)])
    _create(tree.root, path, starter.config_text(found))
    workflow = starter.workflow_text(agents[0], path, agents[1:], address or starter.ACTION)
    _create(tree.root, f".github/workflows/{name}.yml", workflow)
    if not address:
        say(f"In the workflow, `uses: {starter.ACTION}` has to name the repository that hosts it.")
    for advice in dict.fromkeys(map(starter.secret_advice, agents)):
        say(f"\n{advice}")
    following = "`fairtrial mine` makes tasks of your history, and `fairtrial check` tries them"
    if found.evals:
        following = "`fairtrial check` tries your evals for free, and `fairtrial plan` prices them"
    say(f"\nNext: {following}.")
    say("`fairtrial doctor`, or the workflow started by hand, checks the machine and the secrets.")


def _listed(paths: list[str]) -> str:
    return first_few(paths, 20) or "none"


def _create(root: Path, path: str, text: str) -> None:
    if (root / path).exists() or (root / path).is_symlink():
        say(f"Kept {path}, which exists already.")
    else:
        write_atomically(root / path, text)
        say(f"Wrote {path}.")
