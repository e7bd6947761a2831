"""When a skill counts as used, and when a prompt invokes one."""

import json

import pytest

from fairtrial.agents.base import Ending, Settings
from fairtrial.agents.installed import called_by, installed_names
from fairtrial.agents.registry import AGENTS
from fairtrial.agents.skill_reads import skills_touched
from fairtrial.files import File
from fairtrial.records.trace import ToolCall


def skill(name, more=""):
    return File(f"\ufeff---\r\nname: {name}\r\ndescription: Use: often\r\n{more}---\r\n".encode())


WORKSPACE = {
    ".claude/skills/tidy/SKILL.md": skill("tidy"),
    ".claude/skills/quiet/SKILL.md": skill("quiet", "user-invocable: false\r\n"),
    ".claude/commands/team/ship.md": File(b"Ship."),
    ".agents/skills/tidy/SKILL.md": skill("tidy-up"),
    ".pi/prompts/ship.md": File(b"Ship."),
}
PLUGINS = {
    "kit": {"skills/pdf/SKILL.md": skill("pdf"), "commands/go.md": File(b"Go.")},
    "other": {"commands/go.md": File(b"Go.")},
}


def installed(agent):
    return AGENTS[agent].installed(Settings(agent, plugins=PLUGINS), WORKSPACE)


@pytest.mark.parametrize(
    ("command", "used"),
    [
        ("ls .claude/skills/*/SKILL.md", []),
        ("ls -l .claude/skills/tidy/SKILL.md", []),
        ("grep -l x .claude/skills/tidy/SKILL.md | head -1", []),
        ("wc -l .claude/skills/tidy/SKILL.md", []),
        ("cat > .claude/skills/tidy/SKILL.md", []),
        ("sed -i s/a/b/ .claude/skills/tidy/SKILL.md", []),
        ("echo cat .claude/skills/tidy/SKILL.md", []),
        ("cat .claude/skills/tidy/SKILL.md", ["tidy"]),
        ("pwd && sed -n '1,200p' \"/w/.claude/skills/tidy/SKILL.md\"", ["tidy"]),
        ("cd .claude/skills/tidy; head -50 SKILL.md", ["tidy"]),
        ("bash -lc 'cat .claude/skills/tidy/SKILL.md'", ["tidy"]),
        ("cat .claude/skills/t*/SKILL.md", ["tidy"]),
        ("cat ~/.claude/fairtrial-plugins/kit/skills/pdf/SKILL.md", ["kit:pdf"]),
    ],
)
def test_only_reading_a_skill_is_using_it(command, used):
    call = {"type": "tool_use", "id": "1", "name": "Bash", "input": {"command": command}}
    reader = AGENTS["claude"].reader(Settings("claude"))
    reader.feed(json.dumps({"type": "assistant", "message": {"content": [call]}}).encode())

    trace = reader.finish(Ending(0, True, ""))

    assert installed_names(trace.skills_used, installed("claude")) == used


@pytest.mark.parametrize(
    ("agent", "prompt", "sent"),
    [
        ("claude", "/tidy", "/tidy"),
        ("claude", "\n/team:ship 1.2\nNow.", "/team:ship 1.2\nNow."),
        ("claude", "/pdf a.pdf", "/kit:pdf a.pdf"),
        ("claude", "/kit:go", "/kit:go"),
        ("claude", "/go", None),
        ("claude", "/quiet", None),
        ("claude", "/compact", None),
        ("claude", "/tidy/notes.txt is stale", None),
        ("claude", "Run /tidy", None),
        ("codex", "/tidy now", "$tidy-up now"),
        ("gemini", "/tidy-up now", "Activate the skill tidy-up and follow it. now"),
        ("pi", "/tidy now", "/skill:tidy-up now"),
        ("pi", "/skill:tidy-up", "/skill:tidy-up"),
        ("pi", "/ship 1.2", "/ship 1.2"),
        ("pi", "/pdf", None),
        ("command", "/tidy", None),
    ],
)
def test_a_prompt_invokes_only_what_is_installed(agent, prompt, sent):
    called = called_by(prompt, installed(agent))

    assert (called and called[1]) == sent


def test_a_plugins_skill_is_known_by_the_name_that_claude_code_gives_it():
    plugins = {"kit": {"skills/v1.2/SKILL.md": skill("new")}, "one": {"SKILL.md": skill("only")}}
    found = AGENTS["claude"].installed(Settings("claude", plugins=plugins), {})

    assert [each.name for each in found] == ["kit:v1.2", "one:one"]
    assert installed_names(["kit:v1-2", "kit:new", "one:only"], found) == ["kit:v1.2", "one:one"]


@pytest.mark.parametrize("text", ["---\ndescription: A\n", "<!-- A -->\n---\ndescription: A\n---"])
def test_a_skill_whose_front_matter_is_lost_is_named(text):
    settings = Settings("claude", skills={"tidy": {"SKILL.md": File(text.encode())}})

    (found,) = AGENTS["claude"].installed(settings, {})

    assert "front matter" in found.problem


@pytest.mark.parametrize(
    ("command", "touched"),
    [
        ("sh .claude/skills/pdf/scripts/fill.sh form", ["pdf"]),
        ("cd /p/kit/skills/sql && python run.py", ["kit:sql"]),
        ("ls skills/*/SKILL.md skills/pdf/SKILL.md; cat pdf/notes", []),
    ],
)
def test_reaching_into_a_skills_folder_is_noted_for_aiming(command, touched):
    call = ToolCall(id="1", name="Bash", kind="shell", command=command)
    assert skills_touched([call], ["pdf", "kit:sql"]) == touched
