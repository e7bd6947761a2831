"""Repositories whose fingerprints and history the release e13acfa recorded. Never edit them."""

import json

SKILL = "---\nname: {0}\ndescription: The {0} skill\n---\nUse it.\n"
SCORE = """echo '{"dimensions": [{"name": "clarity", "score": 8, "reasoning": "Clear."}]}'"""

HARBOR_TASK = {
    "task.toml": '[task]\nname = "acme/sum"\n[agent]\ntimeout_sec = 120\n'
    '[[environment.mcp_servers]]\nname = "sums"\ntransport = "stdio"\ncommand = "sums"\n',
    "instruction.md": "Add the numbers.\n",
    "environment/Dockerfile": "FROM debian:trixie-slim\nWORKDIR /app\n",
    "tests/test.sh": "#!/bin/bash\necho 1 > /logs/verifier/reward.txt\n",
    "solution/solve.sh": "#!/bin/bash\ntouch done\n",
}

_TASKS = [
    {"name": "plain", "prompt": "Fix it.", "check": "test -f done"},
    {
        "name": "full",
        "prompt_file": "bench/prompt.md",
        "workspace": "app",
        "image": "debian:trixie-slim",
        "setup": "touch ready",
        "tests": "bench/tests",
        "check": "sh check.sh",
        "solution": "touch done",
        "timeout": "5m",
        "expect": {"require": {"changed": ["done"]}, "forbid": {"ran": ["pip install"]}},
        "rubric": {"depth": "Goes far"},
        "criteria": "Be brief.",
        "limits": {"memory": "1g"},
    },
    "bench/harbor/*",
]
_VARIANTS = {
    "claude": {"agent": "claude", "model": "claude-sonnet-4-6"},
    "codex": {"agent": "codex", "model": "gpt-5.5", "effort": "high"},
    "gemini": {"agent": "gemini", "model": "gemini-2.5-pro"},
    "pi": {"agent": "pi", "model": "anthropic/claude-sonnet-4-6"},
    "named": {
        "agent": "claude",
        "model": "claude-sonnet-4-6",
        "files": ["CLAUDE.md", "docs/"],
        "without": ["docs/old.md"],
        "place": {"NOTES.md": "docs/style.md"},
        "skills": ["published"],
        "system_prompt": "Be brief.",
        "mcp_servers": {"sums": {"command": "sums", "args": ["--fast"]}},
        "strategy": "methodology-loop",
        "method_file": "bench/method.md",
        "caps": {"turns": 9, "time": "2m"},
        "env": {"MODE": "on"},
    },
    "own": {"agent": "command", "command": "sh agent.sh", "files": ["agent.sh"]},
}
_FILES = {
    "CLAUDE.md": "Be careful. @docs/style.md\n",
    "AGENTS.md": "Be careful.\n",
    "GEMINI.md": "Be careful.\n",
    "docs/style.md": "Short names.\n",
    "docs/old.md": "Long names.\n",
    ".claude/settings.json": '{"effortLevel": "high"}\n',
    ".claude/skills/sums/SKILL.md": SKILL.format("sums"),
    ".agents/skills/sums/SKILL.md": SKILL.format("sums"),
    ".mcp.json": '{"mcpServers": {"sums": {"command": "sums"}}}\n',
    "published/tables/SKILL.md": SKILL.format("tables"),
    "agent.sh": "touch done\n",
    "app/main.py": "print(1)\n",
    "bench/prompt.md": "Add a total.\n",
    "bench/method.md": "Plan first.\n",
    "bench/tests/check.sh": "test -f done\n",
    **{f"bench/harbor/sum/{path}": text for path, text in HARBOR_TASK.items()},
}
_JUDGES = {
    "claude judge": {"agent": "claude", "model": "claude-opus-4-7", "repeats": 3},
    "api judge": {"agent": "openai", "model": "gpt-5.5", "rubric": {"depth": "Goes far"}},
    "command judge": {"agent": "command", "command": "sh bench/judge.sh", "rubric": "agent-run"},
}
_NASDE = {
    "nasde.toml": '[project]\nname = "sums"\n[evaluation]\nmodel = "claude-opus-4-7"\n',
    "assessment_dimensions.json": json.dumps(
        {"dimensions": [{"name": "depth", "title": "Depth", "max_score": 10, "description": "Far"}]}
    ),
    "variants/bare/variant.toml": 'agent = "codex"\nmodel = "gpt-5.5"\n',
    "variants/guided/variant.toml": 'agent = "claude"\nmodel = "claude-sonnet-4-6"\n',
    "variants/guided/CLAUDE.md": "Mind the carry.\n",
    "variants/guided/skills/own/SKILL.md": SKILL.format("own"),
    "variants/guided/claude_config.json": json.dumps(
        {"mcpServers": {"sums": {"command": "sums", "args": ["--fast"], "env": {"MODE": "on"}}}}
    ),
    "tasks/sum/assessment_criteria.md": "Prefer a fold.\n",
    **{f"tasks/sum/{path}": text for path, text in HARBOR_TASK.items()},
}

FINGERPRINTED = {
    "no judge": {**_FILES, "fairtrial.yml": {"tasks": _TASKS, "variants": _VARIANTS}},
    **{
        name: {
            **_FILES,
            "bench/judge.sh": SCORE,
            "fairtrial.yml": {
                "tasks": _TASKS[:2],
                "variants": {"claude": _VARIANTS["claude"]},
                "judge": judge,
            },
        }
        for name, judge in _JUDGES.items()
    },
    "nasde": _NASDE,
}

WITH_HISTORY = {
    "behaviour.sh": "touch done\n",
    "fairtrial.yml": {
        "sandbox": "local",
        "tasks": [{"name": name, "prompt": name, "check": "test -f done"} for name in "ab"],
        "variants": {
            "bot": {
                "agent": "command",
                "command": "read task; . ./behaviour.sh",
                "files": ["behaviour.sh"],
            }
        },
        "judge": {"agent": "command", "command": SCORE, "rubric": {"clarity": "Easy to follow"}},
    },
}
"""`history/` holds one sweep of this, and the ledger of a comparison with `BREAKS_A`."""
BREAKS_A = {"behaviour.sh": '[ "$task" = a ] || touch done\n'}
