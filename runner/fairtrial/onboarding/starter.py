"""What `init` finds in a repository, and the first config and workflow that it writes."""

import json
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, field

from fairtrial.agents import registry
from fairtrial.config.hidden import Hidden
from fairtrial.config.patterns import relative
from fairtrial.config.setup.finding import Choice, Finder
from fairtrial.config.setup.places import CLI_FOLDERS
from fairtrial.config.without_config import judge_for
from fairtrial.formats.evals.finding import patterns_in
from fairtrial.onboarding import action_address
from fairtrial.onboarding.ecosystems import Ecosystem, detect
from fairtrial.repo.trees import Tree

ACTION = action_address.UNKNOWN
_INSTRUCTIONS = {
    agent.instruction_file: name for name, agent in registry.CLIS.items() if agent.instruction_file
}


@dataclass(frozen=True)
class Survey:
    folder: str
    instructions: list[str]
    skills: list[str]
    agents: list[str]
    """Those that the repository is set up for, starting with the chosen ones."""
    ecosystem: Ecosystem | None
    plugins: list[str] = field(default_factory=list)
    choice: Choice = field(default_factory=Choice)
    evals: list[str] = field(default_factory=list)
    """Patterns for `tasks`."""

    @property
    def chosen_agents(self) -> list[str]:
        return self.choice.agents or self.agents[:1]

    @property
    def paying_agents(self) -> list[str]:
        """Those whose secrets the workflow needs: the chosen ones, and the evals' judge."""
        judges = [judge_for(self.chosen_agents[0]).agent] if self.evals else []
        return list(dict.fromkeys([*self.chosen_agents, *judges]))


def survey(tree: Tree, folder: str) -> Survey:
    """Look through a folder for instructions, skills, plugins and its language."""
    paths = sorted(tree.names(folder, Hidden([]).within(tree, folder)))
    above = [name for name in _INSTRUCTIONS if folder and name in tree.listing]
    instructions = [path for path in paths if posixpath.basename(path) in _INSTRUCTIONS]
    agents = {_INSTRUCTIONS[posixpath.basename(path)] for path in (*instructions, *above)}
    agents |= _owners_of_folders(paths)
    found = [agent for agent in registry.CLIS if agent in agents] or ["claude"]
    finder = Finder(tree, folder, paths)
    choice = finder.choose(found)
    return Survey(
        folder,
        instructions,
        [each or "." for each in finder.skills()],
        list(dict.fromkeys([*choice.agents, *found])),
        detect(paths),
        [each or "." for each in finder.plugins()],
        choice,
        [inner for each in patterns_in(tree) if (inner := relative(each, folder))],
    )


def _owners_of_folders(paths: list[str]) -> set[str]:
    """Return the first agent that reads each folder such as `.claude` or `.github/skills`."""
    owners: dict[str, str] = {}
    for name, agent in registry.CLIS.items():
        for skills in agent.skill_folders:
            top = skills.partition("/")[0]
            owners.setdefault(top if top in CLI_FOLDERS else skills, name)
    return {
        name
        for folder, name in owners.items()
        if any(f"/{folder}/" in f"/{path}" for path in paths)
    }


def config_text(found: Survey, sandbox: str = "docker", pattern: str | None = None) -> str:
    """Write a first config. It switches on as few agents as it can, since each needs a secret."""
    lines = ["# Paths are relative to this file. `fairtrial check` tries the tasks for free."]
    lines += ["sandbox: local  # no isolation"] if sandbox == "local" else []
    patterns = [f"  - {json.dumps(each)}" for each in filter(None, (pattern, *found.evals))]
    lines += ["tasks:", *(patterns or _first_task(found))]
    lines += ["", "# A pull request that changes a variant, or a file that it reads, is compared."]
    lines += ["variants:", *_variants(found)]
    lines += ["", _judge(found)]
    lines += ["budget:", "  usd: 10  # for each run", "  usd_per_pull_request: 25"]
    lines += ["  usd_per_month: 150", "  minutes: 45  # for each run"]
    return "\n".join(lines) + "\n"


def _judge(found: Survey) -> str:
    if not found.evals:
        return "# judge: {agent: claude}  # also scores how the work was done"
    judge = judge_for(found.chosen_agents[0])
    return f"judge: {{agent: {judge.agent}, model: {judge.model}}}  # answers the evals' assertions"


def _variants(found: Survey) -> list[str]:
    lines = []
    for agent in found.agents:
        model = registry.find(agent).default_model
        if agent not in found.chosen_agents:
            lines.append(f"  # {agent}: {{agent: {agent}, model: {model}}}")
            continue
        lines += [f"  {agent}:", f"    agent: {agent}", f"    model: {model}"]
        for key, entries in (("plugins", found.choice.plugins), ("skills", found.choice.skills)):
            if entries and agent == found.agents[0]:
                lines.append(f"    {key}: {json.dumps(entries, ensure_ascii=False)}")
    return lines


def _first_task(found: Survey) -> list[str]:
    prompt = "Write the command that runs this project's tests in TEST_COMMAND.txt."
    command, check = "make test", "test -s TEST_COMMAND.txt"
    if found.ecosystem:
        command = found.ecosystem.runner
        check = "grep -Eq 'test|tox|nox' TEST_COMMAND.txt"
    return [
        "  # A first task, to see it work. `fairtrial mine` adds real ones from your history.",
        "  - name: test-command",
        f"    prompt: {prompt}",
        *(["    workspace: ."] if found.folder else []),
        f"    check: {check}  # exit 0 is a pass",
        f"    solution: echo {command} > TEST_COMMAND.txt",
    ]


def workflow_text(
    agent: str, config: str, more_agents: Sequence[str] = (), action: str = ACTION
) -> str:
    """Write the workflow that runs a config on each pull request."""
    secrets = [registry.find(each).secrets[0] for each in (agent, *more_agents)]
    inputs = [] if config == "fairtrial.yml" else [f"config: {json.dumps(config)}"]
    inputs += [f"{each.action_input}: ${{{{ secrets.{each.variable} }}}}" for each in secrets]
    inputs.append("doctor: ${{ inputs.doctor }}")
    with_lines = "".join(f"          {line}\n" for line in dict.fromkeys(inputs))
    return f"""\
name: {json.dumps(f"fairtrial {posixpath.dirname(config)}".strip())}

on:
  pull_request:
    # The label events let `fairtrial-accept` take effect. They repeat no trial.
    types: [opened, synchronize, reopened, labeled, unlabeled]
  workflow_dispatch:
    inputs:
      doctor:
        description: Check the set-up. `calls` also makes one short, paid call with each agent.
        type: choice
        options: [checks, calls]
        default: checks

permissions: {{}}

concurrency:
  group: ${{{{ github.workflow }}}}-${{{{ github.ref }}}}
  cancel-in-progress: ${{{{ github.event.action == 'synchronize' }}}}

jobs:
  benchmark:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: write # The data branch: history, ledgers and charts.
      pull-requests: write # The comment.
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: {action}
        with:
{with_lines}"""


def secret_advice(agent: str) -> str:
    """Say which secret an agent needs in CI, and how to get it."""
    secret, *others = registry.find(agent).secrets
    name = secret.variable
    lines = [f"Add the repository secret {name}. On Linux, macOS and Windows alike:"]
    if not secret.subscription:
        known = [each for cli in registry.CLIS.values() for each in cli.secrets if each.source]
        lines += [f"  create a key at {each.source}" for each in known if each.variable == name][:1]
        return "\n".join([*lines, f"  gh secret set {name}"])
    lines += [f"  {secret.source}", f"  gh secret set {name}    (paste the token that was printed)"]
    if key := next((each for each in others if each.in_action and not each.subscription), None):
        lines.append(
            f"To pay by API, store {key.variable} and pass it as the input `{key.action_input}`."
        )
    return "\n".join(lines)
