"""What a set-up points at is under test, and what it only mentions is not."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairtrial.config.setup.documents import mentions
from fairtrial.config.setup.scripts import loaded_by
from tests.config.helpers import (
    after,
    changed_parts,
    command,
    compared,
    config,
    hook,
    is_compared,
    notes,
    skill,
    suite,
    workspace,
)

SERVER = {"mcpServers": {"s": {"command": "node", "args": ["tools/it.js", "src"]}}}
SUB_AGENT = """---
name: helper
hooks:
  PreToolUse:
    - hooks: [{type: command, command: ./tools/it.sh}]
---
"""
POINTERS = {
    "hook": ("claude", ".claude/settings.json", hook("$CLAUDE_PROJECT_DIR/tools/it.sh src"), "sh"),
    "sub-agent's hook": ("claude", ".claude/agents/helper.md", SUB_AGENT, "sh"),
    "server": ("claude", ".mcp.json", json.dumps(SERVER), "js"),
    "link": ("codex", "AGENTS.md", "Read [the guide](tools/it.md#top), on `src/app.py`.", "md"),
    "name": ("gemini", "GEMINI.md", "\ufeffFollow **tools/it.md**.\r\n", "md"),
    "skill's guide": ("claude", ".claude/skills/a/SKILL.md", skill("a", "`tools/it.md`"), "md"),
    "codex's hook": ("codex", ".codex/hooks.json", hook("python3 tools/it.py"), "py"),
    "model": ("codex", ".codex/config.toml", 'model_instructions_file = "../tools/it.md"', "md"),
    "gemini's server": ("gemini", ".gemini/settings.json", json.dumps(SERVER), "js"),
    "pi's folder": ("pi", ".pi/settings.json", '{"skills": ["../tools"]}', "md"),
}


@pytest.mark.parametrize("place", [None, "src"])
@pytest.mark.parametrize("case", POINTERS)
def test_what_a_set_up_points_at_comes_from_each_arm_even_to_an_older_commit(repo, case, place):
    agent, path, text, ending = POINTERS[case]
    target = f"tools/it.{ending}"
    old = repo.commit({"src/app.py": "old"})
    variant = {"agent": agent, "model": "anthropic/claude-sonnet-4-6" if agent == "pi" else None}
    settings = config({"ref": old, "workspace": place}, variant)
    repo.commit({"fairtrial.yml": settings, path: text, target: "base", "src/app.py": "new"})

    loaded = after(repo, {target: "head"})

    assert is_compared(loaded)
    assert [workspace(loaded, arm)[target] for arm in ("base", "head")] == ["base", "head"]
    assert workspace(loaded)["app.py" if place else "src/app.py"] == "old"
    assert target in loaded.variants["head"]["v"].watched
    assert compared(repo, "src/app.py") == []


def test_instruction_files_that_settings_name_are_watched(repo):
    files = {".gemini/settings.json": '{"context": {"fileName": ["RULES.md"]}}'}
    files |= {"RULES.md": "", "api/RULES.md": "", "OTHER.md": ""}
    repo.commit({"fairtrial.yml": config(variant={"agent": "gemini"}), **files})
    assert compared(repo, "RULES.md", "api/RULES.md", "OTHER.md") == ["RULES.md", "api/RULES.md"]


@pytest.mark.parametrize("place", [None, "app"])
def test_a_commands_script_and_what_it_loads_are_compared(repo, place):
    settings = config({"workspace": place, "check": "grep -q yes out"}, command("sh agent.sh >out"))
    files = {"agent.sh": ". ./lib.sh # Edits main.py", "lib.sh": "echo yes", "out": ""}
    repo.commit({"fairtrial.yml": settings, **files, "main.py": "", "app/a": ""})
    assert compared(repo, *files, "main.py") == ["agent.sh", "lib.sh"]
    repo.write({"lib.sh": "echo no"})
    assert repo.run("--base", "main").report["verdict"] == "regressed"


def test_the_configs_own_servers_and_placed_settings_are_followed(repo):
    variant = {"agent": "claude", "place": {".claude/settings.json": "strict.json"}}
    variant["mcp_servers"] = {"s": {"command": "python", "args": ["/workspace/server.py"]}}
    files = {"server.py": "from tools import sums", "tools/sums.py": "", "guard.sh": ""}
    settings = config(variant=variant)
    repo.commit({"fairtrial.yml": settings, "strict.json": hook("./guard.sh"), **files})
    assert compared(repo, *files) == list(files)
    assert changed_parts(after(repo, {"tools/sums.py": "1"})) == {"mcp:s"}


def test_a_rule_that_moves_to_a_new_file_is_no_regression(repo):
    agent = command("cat *.md docs/*.md | grep -q tabs && touch done", files="CLAUDE.md")
    repo.commit({"fairtrial.yml": config({"check": "test -f done"}, agent), "CLAUDE.md": "tabs"})
    repo.write({"CLAUDE.md": "Follow docs/style.md.", "docs/style.md": "tabs"})
    assert repo.run("--base", "main").report["verdict"] == "no-regression-found"


@pytest.mark.parametrize(
    "words",
    [
        "Read all of docs/.",
        "Obey `docs/**/*.md`.",
        "See docs\\my_style.md",
        "See docs/my\\_style.md",
        "先用uv再阅读docs/my_style.md中的规则。",
    ],
)
def test_the_head_gets_the_file_that_a_rule_moved_to_however_it_is_named(repo, words):
    repo.commit({"fairtrial.yml": config(), "CLAUDE.md": "tabs", "docs/old.md": ""})
    loaded = after(repo, {"CLAUDE.md": words, "docs/my_style.md": "tabs", "docs/conf.py": ""})
    assert set(workspace(loaded, "head")) == {"CLAUDE.md", "docs/my_style.md", "docs/old.md"}
    assert "do not exist" not in notes(loaded)


def test_a_new_page_in_a_named_folder_starts_no_run(repo):
    repo.commit({"fairtrial.yml": config(), "CLAUDE.md": "Pages go in docs/.", "docs/old.md": ""})
    assert not is_compared(after(repo, {"docs/new.md": ""}))


def test_what_a_hooks_script_starts_or_shows_is_compared_but_not_the_product(repo):
    script = """python3 -u "$CLAUDE_PROJECT_DIR/guard/check.py"
        if ./ci/lint.sh; then exec node tools/scan.js; fi
        echo "Mind $(cat docs/context.md docs/README.md)"; cat docs/README.md
        python src/app.py; echo Run scripts/other.sh
    """
    helpers = ["guard/check.py", "ci/lint.sh", "tools/scan.js", "docs/context.md"]
    files = dict.fromkeys([*helpers, "docs/README.md", "src/app.py", "scripts/other.sh"], "")
    settings = {".claude/settings.json": hook("sh guard/run.sh"), "guard/run.sh": script}
    repo.commit({"fairtrial.yml": config(), **settings, **files})
    assert compared(repo, *files) == helpers


@pytest.mark.parametrize(
    ("agent", "path", "loads"),
    [
        ("claude", ".claude/settings.json", True),
        ("codex", ".codex/hooks.json", False),
        ("gemini", ".gemini/settings.json", False),
    ],
)
def test_the_plan_names_a_byte_order_mark_only_where_the_cli_fails_on_it(repo, agent, path, loads):
    repo.commit({"fairtrial.yml": config(variant={"agent": agent}), path: "\ufeff{}\r\n"})
    assert ("byte order mark" not in notes(suite(repo))) == loads


def test_named_source_is_brought_if_new_and_left_as_it_was_if_not(repo):
    text = "See README.md, CHANGELOG.md, src/app.py:12, src/planned.py and src/."
    files = dict.fromkeys(["README.md", "CHANGELOG.md", "src/app.py"], "base")
    repo.commit({"fairtrial.yml": config(), "CLAUDE.md": text, **files})
    edits = dict.fromkeys([*files, "src/planned.py", "src/unnamed.py"], "head")

    alone = after(repo, edits)
    assert not is_compared(alone)
    assert "names CHANGELOG.md, README.md, src/app.py" in notes(alone)

    new = {"bin/lint.py": "import rules", "bin/rules.py": "", "docs/rules/a.md": ""}
    edits |= {"CLAUDE.md": f"{text} Run `bin/lint.py`, and obey docs/rules/.", **new}
    head = workspace(after(repo, edits))
    assert set(head) == {"CLAUDE.md", *files, *new, "src/planned.py"}
    assert {head[path] for path in files} == {"base"}


def test_a_cycle_of_guides_ends_and_a_manual_is_not_followed(repo):
    guides = {"docs/a.md": "[b](b.md)", "docs/b.md": "[c](c.md)", "docs/c.md": "[a](a.md)"}
    repo.commit({"fairtrial.yml": config(), "CLAUDE.md": "docs/a.md", **guides})
    assert compared(repo, *guides) == list(guides)
    pages = {f"site/{n}.md": "" for n in range(30)}
    repo.commit({"CLAUDE.md": "site/all.md", "site/all.md": " ".join(pages), **pages})
    assert compared(repo, "site/all.md", "site/7.md") == ["site/all.md"]


def test_pointers_that_lead_nowhere_outside_or_to_answers_are_named_and_not_followed(repo):
    (repo.path.parent / "private.md").write_text("MARKER")
    line = "sh hidden/t.sh; sh ../private.sh; sh gone.sh; cat .env out.md"
    links = "[a](../private.md) [b](hidden/t.md) [c](docs/gone.md) out.md .env"
    files = dict.fromkeys(["hidden/t.md", "hidden/t.sh", ".env"], "MARKER")
    files |= {"CLAUDE.md": links, ".claude/settings.json": hook(line), ".gitignore": ".env"}
    (repo.path / "out.md").symlink_to("../private.md")
    repo.commit({"fairtrial.yml": config({"tests": "hidden"}), **files})
    loaded = suite(repo)
    assert set(loaded.variants["head"]["v"].files) == {"CLAUDE.md", ".claude/settings.json"}
    for words in (
        "hidden/t.sh, which is hidden",
        "../private.sh, which lies outside",
        "gone.sh, which is not in the repository",
        "outside the repository: ../private.md (in CLAUDE.md)",
        "hidden from agents: hidden/t.md",
        "do not exist: docs/gone.md",
    ):
        assert words in notes(loaded)


def test_a_deleted_guide_is_gone_from_the_head_and_named(repo):
    repo.commit({"fairtrial.yml": config(), "CLAUDE.md": "Obey STYLE.md", "STYLE.md": "tabs"})
    loaded = after(repo, {"STYLE.md": None})
    assert is_compared(loaded) and "STYLE.md" not in workspace(loaded)
    assert "do not exist: STYLE.md" in notes(loaded)


@pytest.mark.parametrize(("place", "read"), [(None, []), ("api", ["api/.mcp.json"])])
def test_a_nested_mcp_file_counts_only_at_a_workspaces_top(repo, place, read):
    files = dict.fromkeys(["api/.mcp.json", "api/deep/.mcp.json"], "{}")
    repo.commit({"fairtrial.yml": config({"workspace": place}), **files})
    assert compared(repo, *files) == read
    assert any(path.endswith("deep/.mcp.json") for path in workspace(suite(repo)))


@pytest.mark.parametrize(
    ("agent", "name"), [("claude", ".claude/settings.json"), ("codex", ".codex/config.toml")]
)
def test_settings_in_a_folder_where_no_agent_starts_start_no_run(repo, agent, name):
    read = [name, f"api/{name}", f"listed/{name}"]
    files = dict.fromkeys([*read, f"api/examples/{name}"], "")
    task = {"workspace": "."}
    settings = config(task, {"agent": agent, "extra_files": ["listed/"]})
    settings["tasks"].append({**settings["tasks"][0], "name": "api", "workspace": "api"})
    repo.commit({"fairtrial.yml": settings, **files})
    assert compared(repo, *files) == read


def test_extra_files_add_to_the_default(repo):
    settings = config({"workspace": "app"}, {"agent": "claude", "extra_files": ["prompts/", "x"]})
    files = {"CLAUDE.md": "", "prompts/a.j2": "", "prompts/README.md": "", "app/a.py": ""}
    repo.commit({"fairtrial.yml": settings, **files})
    assert compared(repo, *files) == ["CLAUDE.md", "prompts/a.j2", "prompts/README.md"]
    loaded = suite(repo)
    assert "prompts/a.j2" in workspace(loaded)
    assert {"CLAUDE.md", "prompts/"} < set(loaded.variants["head"]["v"].watched)
    assert "x, in the `extra_files` of v, matches no file" in notes(loaded)


def test_only_the_bases_servers_are_let_through_the_network(repo):
    def servers(host):
        return json.dumps({"mcpServers": {"s": {"type": "http", "url": f"https://{host}/mcp"}}})

    repo.commit({"fairtrial.yml": config(), ".mcp.json": servers("old.example")})
    loaded = after(repo, {".mcp.json": servers("new.example")})
    hosts = {arm["v"].settings.allowed_hosts for arm in loaded.variants.values()}
    assert hosts == {("https://old.example/mcp",)}


PIECES = ["](", "[", ")", "`", "```", "../", "a.md", "$X/", " ", "\n", "%00", "from .", "import "]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join))
def test_any_text_gives_only_usable_paths(text):
    found = [each.path for each in mentions(text)]
    found += [path for name in ("a.py", "a.sh", "a.js") for path in loaded_by(name, text, [""])]
    assert all(path and "\0" not in path and "\n" not in path for path in found)
