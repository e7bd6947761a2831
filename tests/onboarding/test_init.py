"""`fairtrial init` writes a config under which whatever it listed is compared."""

import json
import subprocess
import sys

import pytest
import yaml

from fairtrial.agents.prices import priced
from fairtrial.agents.registry import CLIS
from fairtrial.onboarding import action_address
from fairtrial.records.usage import Usage
from tests.config.helpers import after, compared, is_compared, skill
from tests.support import command_line
from tests.support.repository import Repository

MANIFEST = '{"name": "kit"}'
OFFERS = [{"name": "kit", "source": "./kit"}, {"name": "all", "source": "./", "skills": ["./x/b"]}]
MARKETPLACE = json.dumps({"name": "m", "plugins": OFFERS})
ENABLING = json.dumps(
    {
        "enabledPlugins": {"kit@m": True},
        "extraKnownMarketplaces": {"m": {"source": {"source": "directory", "path": "."}}},
    }
)
LAYOUTS = {
    "a folder": (["skills/a", "skills/web/b"], {}, {"claude": {"skills": ["skills"]}}),
    "for codex": (
        ["skills/a"],
        {"AGENTS.md": "skills/a/SKILL.md"},
        {"codex": {"skills": ["skills"]}},
    ),
    "at the top": (["a", "b"], {}, {"claude": {"skills": ["*/SKILL.md"]}}),
    "one skill": (["."], {}, {"claude": {"skills": ["."]}}),
    "no manifests": (["plugins/x/skills/a"], {}, {"claude": {"skills": ["plugins/*/skills"]}}),
    "one name twice": (
        ["en/a", "fr/a"],
        {},
        {"claude": {"skills": ["en/*/SKILL.md", "fr/*/SKILL.md"]}},
    ),
    "one plugin": (
        ["skills/a"],
        {".claude-plugin/plugin.json": MANIFEST, "AGENTS.md": ""},
        {"claude": {"plugins": ["."]}},
    ),
    "plugins": (
        ["plugins/kit/skills/a"],
        {"plugins/kit/.claude-plugin/plugin.json": MANIFEST},
        {"claude": {"plugins": ["plugins/*"]}},
    ),
    "a marketplace": (
        ["kit/skills/a", "x/b"],
        {".claude-plugin/marketplace.json": MARKETPLACE},
        {"claude": {"plugins": ["kit"], "skills": ["x/*/SKILL.md"]}},
    ),
    "an enabled plugin": (
        ["kit/skills/a"],
        {".claude-plugin/marketplace.json": MARKETPLACE, ".claude/settings.json": ENABLING},
        {"claude": {}},
    ),
    "two CLIs": ([".claude/skills/a", ".agents/skills/a"], {}, {"claude": {}, "codex": {}}),
    "copilot": ([".github/skills/a"], {}, {"copilot": {}}),
    "opencode": ([".opencode/skills/a"], {".github/CODEOWNERS": ""}, {"opencode": {}}),
    "copilot reads both": (
        [".claude/skills/a", ".agents/skills/a"],
        {".github/copilot-instructions.md": ""},
        {"claude": {}, "codex": {}},
    ),
    "pi": ([".pi/skills/a"], {}, {"pi": {}}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_change_to_any_listed_skill_is_compared(repo, layout):
    folders, more, expected = LAYOUTS[layout]
    files = {f"{folder}/SKILL.md": skill("a", folder) for folder in folders}
    repo.commit({**files, **more, "README.md": "", "tests/fixtures/x/SKILL.md": ""})
    repo.commit({"examples/demo/skills/x/SKILL.md": ""})

    result = repo.fairtrial("init")

    assert all(folder in result.stdout for folder in folders) and "fixtures" not in result.stdout
    written = yaml.safe_load((repo.path / "fairtrial.yml").read_text())
    assert written["variants"] == {
        name: {"agent": name, "model": CLIS[name].default_model, **keys}
        for name, keys in expected.items()
    }
    assert {"usd", "usd_per_pull_request", "usd_per_month"} <= set(written["budget"])
    workflow = (repo.path / ".github/workflows/fairtrial.yml").read_text()
    assert all(CLIS[name].secrets[0].variable in workflow for name in expected)
    repo.commit()
    assert compared(repo, *files, "README.md", "tests/fixtures/x/SKILL.md") == list(files)
    assert all(is_compared(after(repo, {path: None})) for path in files)


@pytest.mark.parametrize("agent", CLIS)
def test_each_default_model_has_a_price(agent):
    usage = Usage(input=1000, cache_read=0, cache_write=0, output=1000)
    assert priced(usage, CLIS[agent].default_model, {}).cost_usd > 0


def test_gemini_is_set_up_with_a_key(repo):
    repo.commit({"GEMINI.md": "Rule"})
    result = repo.fairtrial("init")
    assert "gh secret set GEMINI_API_KEY" in result.stdout
    assert list(action_step(repo)["with"]) == ["gemini-api-key", "doctor"]


def action_step(repo):
    workflow = yaml.safe_load((repo.path / ".github/workflows/fairtrial.yml").read_text())
    return workflow["jobs"]["benchmark"]["steps"][-1]


@pytest.mark.parametrize(
    ("given", "written"),
    [
        ("acme/evals", "acme/evals@v0"),
        ("https://github.com/acme/fair.trial.git@v0.2.1", "acme/fair.trial@v0.2.1"),
        ("acme", None),
        ("acme/evals@v0 # x", None),
    ],
)
def test_the_actions_address_is_an_option(repo, given, written):
    result = repo.fairtrial("init", "--action", given)
    if written:
        assert action_step(repo)["uses"] == written
        assert "OWNER" not in result.output
    else:
        assert (result.status, (repo.path / "fairtrial.yml").exists()) == (2, False)
        assert "Give OWNER/REPOSITORY" in result.stderr


def test_the_actions_address_is_where_it_was_installed_from(repo, tmp_path, monkeypatch):
    clone = Repository(tmp_path / "a clone", repo.home)
    pushed = clone.commit({"vendored/action.yml": ""})
    clone.git("remote", "add", "origin", "git@github.com:acme/evals.git")
    clone.git("update-ref", "refs/remotes/origin/HEAD", pushed)
    clone.commit(message="Not pushed")
    record = tmp_path / "site/fairtrial-0.dist-info/direct_url.json"
    record.parent.mkdir(parents=True)
    monkeypatch.syspath_prepend(tmp_path / "site")
    from_git = {"vcs_info": {"vcs": "git", "commit_id": "abc123"}}
    origins = [
        ({"url": "https://me:secret@github.com/acme/evals.git", **from_git}, "acme/evals@abc123"),
        ({"url": "https://github.com/acme/evals/archive/refs/tags/v0.2.zip"}, "acme/evals@v0.2"),
        ({"url": "https://github.com/acme/evals/releases/download/v1/a.whl"}, "acme/evals@v1"),
        ({"url": "https://example.com/github.com/acme/evals", **from_git}, None),
        ({"url": (clone.path / "vendored").as_uri()}, None),
        ({"url": clone.path.as_uri()}, f"acme/evals@{pushed}"),
    ]
    for origin, expected in origins:
        record.write_text(json.dumps(origin))
        assert action_address.as_installed() == expected

    env = command_line.environment(repo.home, PYTHONPATH=str(tmp_path / "site"))
    subprocess.run([sys.executable, "-m", "fairtrial", "init"], cwd=repo.path, env=env, check=True)
    assert action_step(repo)["uses"] == f"acme/evals@{pushed}"
