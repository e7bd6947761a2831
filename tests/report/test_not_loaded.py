"""The comment says what did not reach the agent, and what was watched when nothing ran."""

import json

import pytest

from tests.config.helpers import hook, skill
from tests.report.reading import read
from tests.support import suites
from tests.support.model import ScriptedModel


def first_screen(result):
    """Return the comment's text above its first table or fold."""
    return read(result.markdown.split("<details")[0].split("\n|")[0]).text


def not_loaded(result):
    untested = result.report["untested"]
    assert {each["reason"] for each in untested} <= {"not-loaded"}
    return sorted(each["what"] for each in untested)


def servers(*names):
    return json.dumps({"mcpServers": {name: {"command": "no-such-program"} for name in names}})


@pytest.mark.docker
def test_every_part_that_fails_is_named_and_only_the_changed_ones_keep_a_run_from_green(
    repo, network
):
    def compare(edits):
        repo.git("checkout", "-q", "--detach", "main")
        repo.commit(edits)
        return repo.run("--base", "main", env={"CLAUDE_CODE_OAUTH_TOKEN": "sk-ant-oat01-made-up"})

    with ScriptedModel(network, [{"replies": [{"text": "Done."}]}]) as model:
        claude = {"agent": "claude", "model": "claude-sonnet-4-6", "base_url": model.url}
        claude["plugins"] = ["kit"]
        task = suites.task(check="true", workspace="app")
        files = {
            "fairtrial.yml": suites.config([task], "docker", network=network.name, claude=claude),
            "app/CLAUDE.md": "Be brief.",
            "app/.mcp.json": servers("old"),
            "app/.claude/settings.json": hook("sh start.sh", "SessionStart"),
            "app/start.sh": "true",
            "kit/.claude-plugin/plugin.json": '{"name": "kit"}',
        }
        repo.commit(files)
        reworded = compare({"app/CLAUDE.md": "Be very brief."})
        broken = compare(
            {
                "app/.mcp.json": servers("old", "new"),
                "app/start.sh": "no-such-program",
                "app/.claude/settings.local.json": "{",
                "app/.claude/skills/tidy/SKILL.md": "\n" + skill("tidy"),
                "kit/hooks/hooks.json": "\ufeff" + hook("true"),
            }
        )

    assert (reworded.report["verdict"], not_loaded(reworded)) == ("no-regression-found", [])
    assert "Failed to load: MCP server old" in first_screen(reworded)

    changed = [
        "MCP server new",
        "hook SessionStart",
        "plugin kit",
        "settings file app/.claude/settings.local.json",
        "settings file kit/hooks/hooks.json",
        "skill tidy",
    ]
    assert (broken.report["verdict"], not_loaded(broken)) == ("inconclusive", changed)
    assert "Not tested" in broken.markdown.splitlines()[0]
    for title in [*changed, "MCP server old"]:
        assert first_screen(broken).count(f"Failed to load: {title}.") == 1


def test_a_skill_that_a_change_adds_and_that_cannot_load_is_in_the_heading(repo):
    bot = suites.agent("touch done", skills=["skills"])
    repo.commit({"fairtrial.yml": suites.config(bot=bot), "skills/a/SKILL.md": skill("a")})
    repo.write({"skills/b/skill.md": skill("b")})

    result = repo.run("--base", "main")

    assert (result.report["verdict"], not_loaded(result)) == ("inconclusive", ["skill b"])
    assert "Not tested: skill b failed to load" in first_screen(result)
    assert "has no SKILL.md" in first_screen(result)


def test_unaffected_says_what_was_watched(repo):
    bot = suites.agent("sh agent.sh", files=["RULES.md"], skills=["skills"])
    files = {"agent.sh": "touch done", "RULES.md": "Obey docs/style.md.", "docs/style.md": ""}
    files |= {"skills/a/SKILL.md": skill("a"), "README.md": "", "src/app.py": ""}
    repo.commit({"fairtrial.yml": suites.config(bot=bot), **files})
    repo.write({"README.md": "More.", "src/app.py": "more = 1"})

    result = repo.run("--base", "main")

    assert (result.report["verdict"], result.trials) == ("unaffected", [])
    (line,) = [each for each in first_screen(result).splitlines() if "are tested when" in each]
    assert all(path in line for path in ("RULES.md", "skills", "agent.sh", "docs/style.md"))
    assert "README" not in line
