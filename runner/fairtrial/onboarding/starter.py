"""What `init` finds in a repository, and the first config and workflow that it writes."""

import json
import posixpath
from dataclasses import dataclass
from typing import NamedTuple

from fairtrial.config.hidden import Hidden
from fairtrial.onboarding.ecosystems import Ecosystem, detect
from fairtrial.repo.trees import Tree

ACTION = "OWNER/fairtrial@v0"
_INSTRUCTIONS = {"CLAUDE.md": "claude", "AGENTS.md": "codex", "GEMINI.md": "gemini"}
_SKILL_FOLDERS = {".claude": "claude", ".agents": "codex", ".codex": "codex", ".gemini": "gemini"}


class Secret(NamedTuple):
    name: str
    api_key: str
    login: str
    file: str | None = None


SECRETS = {
    "claude": Secret("CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_API_KEY", "claude setup-token"),
    "codex": Secret("CODEX_AUTH_JSON", "OPENAI_API_KEY", "codex login", ".codex/auth.json"),
    "gemini": Secret("GEMINI_OAUTH_CREDS", "GEMINI_API_KEY", "gemini", ".gemini/oauth_creds.json"),
}


@dataclass(frozen=True)
class Survey:
    folder: str
    instructions: list[str]
    skills: list[str]
    agents: list[str]
    ecosystem: Ecosystem | None


def survey(tree: Tree, folder: str) -> Survey:
    paths = sorted(tree.names(folder, Hidden([]).results(tree)))
    above = [name for name in _INSTRUCTIONS if folder and name in tree.listing]
    instructions = [path for path in paths if posixpath.basename(path) in _INSTRUCTIONS]
    skills = [posixpath.dirname(path) for path in paths if path.endswith("/SKILL.md")]
    agents = {_INSTRUCTIONS[posixpath.basename(path)] for path in (*instructions, *above)}
    agents |= {_SKILL_FOLDERS.get(part, "") for path in skills for part in path.split("/")}
    found = [agent for agent in SECRETS if agent in agents] or ["claude"]
    return Survey(folder, instructions, skills, found, detect(paths))


def config_text(found: Survey, sandbox: str = "docker", pattern: str | None = None) -> str:
    """Only the first agent is switched on, so that one secret is enough to start with."""
    first, *others = found.agents
    lines = ["# Paths are relative to this file. `fairtrial check` tries the tasks for free."]
    lines += ["sandbox: local  # no isolation"] if sandbox == "local" else []
    lines += ["tasks:", *([f"  - {json.dumps(pattern)}"] if pattern else _first_task(found))]
    lines += ["", "# A pull request that changes a variant, or a file that it reads, is compared."]
    lines += ["variants:", f"  {first}:", f"    agent: {first}"]
    lines += [f"  # {agent}: {{agent: {agent}}}" for agent in others]
    lines += ["", "# judge: {agent: claude}  # also scores how the work was done"]
    lines += ["budget: {usd: 10, minutes: 45}  # for each run"]
    return "\n".join(lines) + "\n"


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


def workflow_text(agent: str, config: str) -> str:
    secret = SECRETS[agent]
    inputs = [] if config == "fairtrial.yml" else [f"config: {json.dumps(config)}"]
    inputs += [
        f"{name.lower().replace('_', '-')}: ${{{{ secrets.{name} }}}}"
        for name in ([secret.api_key] if agent == "codex" else [secret.name])
    ]
    with_lines = "".join(f"          {line}\n" for line in inputs)
    return f"""\
name: {json.dumps(f"fairtrial {posixpath.dirname(config)}".strip())}

on:
  pull_request:
    # The label events let `fairtrial-accept` take effect. They repeat no trial.
    types: [opened, synchronize, reopened, labeled, unlabeled]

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
      - uses: {ACTION}
        with:
{with_lines}"""


def secret_advice(agent: str) -> str:
    """A Codex login expires within days and cannot be renewed from CI, so it gets an API key."""
    secret = SECRETS[agent]
    if agent == "codex":
        return (
            f"Add the repository secret {secret.api_key}. On Linux, macOS and Windows alike:\n"
            "  create a key at https://platform.openai.com/api-keys\n"
            f"  gh secret set {secret.api_key}"
        )
    if secret.file:
        windows = "$HOME\\" + secret.file.replace("/", "\\")
        steps = (
            f"Run `{secret.login}` and log in, then:\n"
            f"  Linux, macOS:         gh secret set {secret.name} < ~/{secret.file}\n"
            f'  Windows (PowerShell): Get-Content -Raw "{windows}" | gh secret set {secret.name}'
        )
    else:
        steps = (
            "On Linux, macOS and Windows alike:\n"
            f"  {secret.login}\n"
            f"  gh secret set {secret.name}    (paste the token that was printed)"
        )
    key_input = secret.api_key.lower().replace("_", "-")
    return (
        f"Add the repository secret {secret.name}. {steps}\n"
        f"To pay by API, store {secret.api_key} and pass it as the input `{key_input}`."
    )
