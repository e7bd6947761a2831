"""Instructions, skills and configs for the tests of what a model receives."""

import json

from tests.support.suites import IMAGE

KEYS = dict.fromkeys(["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"], "made-up-key")
MODELS = {"claude": "claude-sonnet-4-6", "codex": "gpt-5.5"}
LONG = "".join(f"Rule number {number:04} of the agents file.\n" for number in range(1, 1001))
"""37,000 bytes, of which Codex reads 32 KiB: 885 lines and a part of the next."""
LONG_CUT_AT = 32 * 1024 // 37 + 1


def skill(name, description="For chores.", body="Do the chore."):
    return f"---\nname: {name}\ndescription: {description}\n---\n{body}\n"


def wordy_skills(folder, count=14):
    return {
        f"{folder}/chore-{number:02}/SKILL.md": skill(
            f"chore-{number:02}", f"Handles case {number} of the chores & more. " * 15
        )
        for number in range(count)
    }


def hook(event, command):
    return json.dumps({"hooks": {event: [{"hooks": [{"type": "command", "command": command}]}]}})


def config(*agents, network=None, model=None, **keys):
    """One task, and a variant of each agent. With `model`, they talk to that scripted one."""
    variants = {agent: {"agent": agent, "model": MODELS[agent]} for agent in agents}
    for agent, variant in variants.items() if model else ():
        variant["base_url"] = f"{model.url}/{agent}"
    task = {"name": "fix", "prompt": "Do fix.", "image": IMAGE, "check": "test -f done"}
    where = {"network": network.name} if network else {}
    return {"tasks": [task], "variants": variants, "budget": {"usd": 5}, **where, **keys}
