"""What each CLI's settings files point at."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairtrial.agents.registry import AGENTS


def pointers(agent, path, content, others=None):
    def as_text(value):
        return value if isinstance(value, str) else json.dumps(value)

    files = {name: as_text(value) for name, value in (others or {}).items()}
    return AGENTS[agent].pointers(path, as_text(content), files.get)


def hooks(command, event="PreToolUse"):
    return {"hooks": {event: [{"hooks": [{"type": "command", "command": command}]}]}}


@pytest.mark.parametrize(
    ("command", "named", "required"),
    [
        ("$CLAUDE_PROJECT_DIR/scripts/guard.sh", "app/scripts/guard.sh", True),
        ('"$CLAUDE_PROJECT_DIR"/my\\ hooks/a.sh --fast', "app/my hooks/a.sh", True),
        ('python3 "${CLAUDE_PROJECT_DIR:-.}/a.py" 2>&1', "app/a.py", True),
        ("A=1 uv run tools/a.py", "app/tools/a.py", True),
        ('cd "$CLAUDE_PROJECT_DIR/tools" && ./a.sh', "app/tools/a.sh", True),
        ('bash "$(git rev-parse --show-toplevel)/a.sh"', "app/a.sh", True),
        ("../../a.sh", "../a.sh", True),
        ("[ -f a.sh ] && sh a.sh", "app/a.sh", False),
        ("./a.sh || true", "app/a.sh", False),
        ("node_modules/.bin/lint", "app/node_modules/.bin/lint", False),
        ("lint --config=rules.toml", "app/rules.toml", False),
        ("python -m tools.guard", "app/tools/guard.py", False),
        ("sh -c 'cat notes.md; true'", "app/notes.md", False),
        ('jq -n --arg text "Mind $(cat notes.md)"', "app/notes.md", False),
    ],
)
def test_a_hook_names_its_files(command, named, required):
    (hook,) = pointers("claude", "app/.claude/settings.json", hooks(command))

    assert (hook.kind, hook.name) == ("hook", "PreToolUse")
    assert named in hook.words
    assert hook.required == ((named,) if required else ())


def test_a_hook_does_not_name_what_it_writes_or_what_lies_elsewhere():
    command = "/usr/bin/logger ~/a $HOME/b https://example.com/c >> log.txt"

    assert pointers("claude", ".claude/settings.json", hooks(command))[0].words == ()


def test_layout_does_not_change_a_definition_and_a_command_does():
    saved = "\ufeff" + json.dumps(hooks("a"), indent=2).replace("\n", "\r\n")
    found = [pointers("claude", ".claude/settings.json", each) for each in (saved, hooks("a"))]

    assert found[0] == found[1] != pointers("claude", ".claude/settings.json", hooks("a -x"))


def test_an_enabled_plugin_is_looked_up_in_its_marketplace():
    project = {
        "extraKnownMarketplaces": {"ours": {"source": {"source": "directory", "path": "./m"}}},
        "enabledPlugins": {"kit@ours": True, "off@ours": False, "typo@ours": True, "a@web": True},
    }
    listing = "m/.claude-plugin/marketplace.json"
    market = {"plugins": [{"name": name, "source": f"./{name}"} for name in ("kit", "off")]}

    kit, typo, remote = pointers("claude", ".claude/settings.json", project, {listing: market})

    assert (kit.name, kit.folder, kit.paths) == ("kit", "m/kit", (listing, "m/kit"))
    assert "offers no plugin" in typo.problem
    assert (remote.name, remote.paths, remote.problem) == ("a", (), None)
    offered = pointers("claude", listing, market)
    assert [(each.folder, each.enabled) for each in offered] == [("m/kit", False), ("m/off", False)]


def test_a_manifest_leads_to_its_hooks_and_servers():
    server = {"command": "node", "args": ["${CLAUDE_PLUGIN_ROOT}/db.js", "README.md"]}
    manifest = {"name": "kit", "hooks": "./config/h.json", "mcpServers": {"db": server}}
    others = {"p/config/h.json": hooks("${CLAUDE_PLUGIN_ROOT}/start.sh", "SessionStart")}

    found = pointers("claude", "p/.claude-plugin/plugin.json", manifest, others)

    assert [(each.kind, each.name, each.required) for each in found] == [
        ("plugin", "kit", ("p/config/h.json",)),
        ("hook", "SessionStart", ("p/start.sh",)),
        ("mcp", "db", ("p/db.js",)),
    ]
    assert found[2].words == ("p/db.js",)


AGENT = (
    "---\r\ndescription: Use: always\r\nhooks:\r\n  Stop:\r\n  - hooks: [{command: ./a.sh}]\r\n---"
)
CODEX_HOOK = '[[hooks.Stop]]\nhooks = [{type = "command", command = "sh a.sh"}]'
WEB = {"mcpServers": {"web": {"url": "${URL:-https://a.test/mcp}"}, "off": {"enabled": False}}}


@pytest.mark.parametrize(
    ("agent", "path", "content", "expected"),
    [
        ("claude", ".claude/agents/team/a.md", AGENT, "hook Stop a.sh"),
        ("claude", "hooks/hooks.json", hooks("$CLAUDE_PLUGIN_ROOT/a"), "hook PreToolUse a"),
        ("claude", "s/SKILL.md", "Now: !`${CLAUDE_SKILL_DIR}/a`", "skill s s/a"),
        ("claude", ".mcp.json", WEB, "mcp web https://a.test/mcp"),
        ("codex", ".codex/hooks.json", hooks("./a.sh"), "hook PreToolUse a.sh"),
        ("codex", ".codex/config.toml", CODEX_HOOK, "hook Stop sh a.sh"),
        (
            "codex",
            ".codex/config.toml",
            'model_instructions_file = "../a.md"',
            "settings model_instructions_file a.md",
        ),
        (
            "gemini",
            ".gemini/settings.json",
            '{"context": {"fileName": "A//B.md"}} // Ours.',
            "settings context.fileName A//B.md",
        ),
        ("gemini", ".gemini/settings.json", hooks("$GEMINI_PROJECT_DIR/a"), "hook PreToolUse a"),
        ("pi", ".pi/settings.json", {"skills": ["../lib", "!x", "~/y"]}, "settings skills lib"),
        ("pi", ".pi/settings.json", {"packages": ["npm:a", "../b"]}, "settings packages b"),
        ("pi", ".pi/mcp.json", WEB, "mcp web https://a.test/mcp"),
    ],
)
def test_each_cli_reads_its_own_files(agent, path, content, expected):
    (found,) = pointers(agent, path, content)

    named = [*found.paths, *found.words, *found.file_names, *filter(None, [found.url])]
    assert " ".join([found.kind, found.name, *named]) == expected
    assert not pointers(agent, "src/other.json", content)


FILES = [
    ("claude", ".claude/settings.json"),
    ("claude", ".mcp.json"),
    ("claude", ".claude-plugin/plugin.json"),
    ("claude", ".claude-plugin/marketplace.json"),
    ("claude", "hooks/hooks.json"),
    ("codex", ".codex/config.toml"),
    ("codex", ".codex/hooks.json"),
    ("gemini", ".gemini/settings.json"),
    ("pi", ".pi/settings.json"),
]


@pytest.mark.parametrize(("agent", "path"), FILES)
def test_a_file_that_cannot_be_parsed_is_named(agent, path):
    (found,) = pointers(agent, path, '{"hooks": ')

    assert (found.kind, found.name) == ("settings", path)
    assert "not valid" in found.problem


KEYS = st.sampled_from(
    ["hooks", "command", "args", "mcpServers", "plugins", "source", "name", "skills", "cwd", "url"]
)
WORDS = st.text("a/.$ {}'\"\\\0;>=-", max_size=12)
VALUES = st.recursive(
    WORDS | st.none(), lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner)
)


@settings(max_examples=60)
@given(st.dictionaries(KEYS, VALUES) | WORDS.map(hooks))
def test_any_content_gives_only_relative_paths(content):
    for agent, path in FILES:
        for found in pointers(agent, path, content):
            assert set(found.required) <= {*found.paths, *found.words}
            for each in (*found.paths, *found.words):
                assert not each.startswith("/")
                assert "\0" not in each
