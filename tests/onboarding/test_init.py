"""`fairtrial init` writes a config under which whatever it listed is compared."""

import json

import pytest
import yaml

from fairtrial.agents.prices import priced
from fairtrial.agents.registry import CLIS
from fairtrial.records.usage import Usage
from tests.config.helpers import after, compared, is_compared, skill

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
