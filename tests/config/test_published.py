"""Skills and plugins that a repository publishes, and who gets to see them."""

import json
import random

import pytest

from fairtrial.errors import ConfigError
from fairtrial.records.run import Selection
from tests.config.helpers import (
    TASK,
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
from tests.released.projects import FINGERPRINTED
from tests.support.suites import SANDBOXES

PLUGIN = {
    ".claude-plugin/plugin.json": '{"name": "kit"}',
    "skills/a/SKILL.md": skill("a"),
    "commands/changelog.md": "Write the changelog.",
    "hooks/hooks.json": hook('sh "${CLAUDE_PLUGIN_ROOT}/scripts/start.sh"', "SessionStart"),
    "scripts/start.sh": '. "$(dirname "$0")/../lib/words.sh"',
    "lib/words.sh": "echo hello",
}
CLUTTER = {
    "README.md": "About",
    "LICENSE": "Free",
    ".github/workflows/ci.yml": "on: push",
    "tests/test_it.py": "",
    "evals/evals.json": "{}",
}


def claude(**more):
    return config(variant={"agent": "claude", **more})


def installed(loaded, arm="head"):
    return loaded.variants[arm]["v"].settings


@pytest.mark.parametrize(
    ("entry", "folders"),
    [
        ("plugins/*/skills", ["plugins/x/skills/a", "plugins/y/skills/b"]),
        ("skills", ["skills/data/a", "skills/.curated/web/b"]),
        ("skills/**/SKILL.md", ["skills/a", "skills/web/b"]),
        ("*/SKILL.md", ["a", "b"]),
    ],
)
def test_skills_load_in_every_layout(repo, entry, folders):
    files = {f"{folder}/SKILL.md": skill(folder[-1]) for folder in folders}
    repo.commit({"fairtrial.yml": claude(skills=entry), "plugins/z/README.md": "", **files})
    assert sorted(installed(suite(repo)).skills) == ["a", "b"]
    assert compared(repo, *files, "plugins/z/README.md") == list(files)


def test_skills_that_a_pattern_finds_under_one_name_are_both_installed(repo):
    files = {f"plugins/{each}/skills/a/SKILL.md": skill("a", each) for each in "xy"}
    repo.commit({"fairtrial.yml": claude(skills="plugins/*/skills"), **files})
    assert list(installed(suite(repo)).skills) == ["plugins-x-a", "plugins-y-a"]


@pytest.mark.parametrize("product", [{}, {"package.json": "{}", "src/app.js": ""}])
def test_a_repository_that_is_one_skill_installs_only_the_skill(repo, product):
    text = skill("tidy", "Read docs/how.md and README.md, run tool.py, and keep AGENTS.md short.")
    own = {"SKILL.md": text, "references/a.md": "", "docs/how.md": "", "tool.py": "import util"}
    own["util.py"] = ""
    other = {**CLUTTER, **product, "docs/site.md": "", "AGENTS.md": "", "fixture/a.py": ""}
    other["WARP.md"] = ""
    settings = config({"workspace": "fixture"}, {"agent": "claude", "skills": "."})
    repo.commit({"fairtrial.yml": settings, **own, **other})
    assert set(installed(suite(repo)).skills["tidy"]) == set(own)
    assert compared(repo, *own, *other) == list(own)
    watched = ("SKILL.md", "docs/", "references/", "tool.py", "util.py")
    assert suite(repo).variants["head"]["v"].watched == watched


@pytest.mark.parametrize("entry", ["skills", "skills/a", "skills/*", "skills/a/SKILL.md"])
@pytest.mark.parametrize("is_added", [True, False])
def test_adding_the_first_skill_or_deleting_the_last_is_compared(repo, entry, is_added):
    path = "skills/a/SKILL.md"
    repo.commit({"fairtrial.yml": claude(skills=entry), **({} if is_added else {path: skill("a")})})
    loaded = after(repo, {path: skill("a") if is_added else None})
    assert is_compared(loaded)
    assert [bool(installed(loaded, arm).skills) for arm in ("base", "head")] == [
        not is_added,
        is_added,
    ]
    assert changed_parts(loaded) == {"skill:a"}
    assert (path in workspace(loaded)) is is_added


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"skills": "skils"}, "skils does not exist"),
        ({"skills": "nowhere/*"}, "holds no SKILL.md"),
        ({"plugins": "docs"}, "holds no plugin"),
    ],
)
def test_an_entry_that_neither_arm_has_is_refused(repo, entry, cause):
    repo.commit({"fairtrial.yml": claude(**entry), "skills/a/SKILL.md": "", "docs/a.md": ""})
    with pytest.raises(ConfigError, match=cause):
        suite(repo, base="main")


@pytest.mark.parametrize(
    ("folder", "more"), [("", {}), ("", {"pyproject.toml": "", "app.py": ""}), ("plugins/kit/", {})]
)
def test_a_plugin_is_loaded_whole_and_without_its_clutter(repo, folder, more):
    own = {folder + path: text for path, text in PLUGIN.items()}
    other = {folder + path: text for path, text in (CLUTTER | more).items()}
    repo.commit({"fairtrial.yml": claude(plugins="plugins/*" if folder else "."), **own, **other})
    loaded = suite(repo)
    assert set(installed(loaded).plugins["kit"]) == set(PLUGIN)
    assert (installed(loaded).skills, loaded.variants["head"]["v"].skills) == ({}, ("kit:a",))
    assert compared(repo, *own, *other) == list(own)
    edited = after(repo, {f"{folder}lib/words.sh": "exit 2"})
    assert changed_parts(edited) == {"hook:SessionStart", "plugin:kit"}


def test_another_cli_gets_a_plugins_skills_and_is_told_what_it_lacks(repo):
    repo.commit({"fairtrial.yml": config(variant={"agent": "codex", "plugins": "."}), **PLUGIN})
    loaded = suite(repo)
    assert (list(installed(loaded).skills), installed(loaded).plugins) == (["a"], {})
    assert "codex cannot load a plugin's commands, hooks" in notes(loaded)
    assert compared(repo, "skills/a/SKILL.md", "scripts/start.sh") == ["skills/a/SKILL.md"]


def test_a_marketplace_stands_for_its_plugins(repo):
    offers = [
        {"name": "one", "source": "./", "strict": False, "skills": ["./skills/a"]},
        {"name": "two", "source": "./plugins/second"},
        {"name": "far", "source": {"source": "github", "repo": "some/where"}},
    ]
    files = {"skills/a/SKILL.md": skill("a"), "skills/b/SKILL.md": skill("b")}
    files |= {"plugins/second/commands/go.md": "Go."}
    files[".claude-plugin/marketplace.json"] = json.dumps({"name": "m", "plugins": offers})
    repo.commit({"fairtrial.yml": claude(plugins="."), **files})
    manifest = ".claude-plugin/plugin.json"
    plugins = installed(suite(repo)).plugins
    assert {name: set(each) for name, each in plugins.items()} == {
        "one": {manifest, "skills/a/SKILL.md"},
        "two": {manifest, "commands/go.md"},
    }
    assert json.loads(plugins["one"][manifest].text) == {"name": "one", "skills": ["./skills/a"]}


def test_a_plugin_that_the_settings_enable_is_watched(repo):
    source = {"source": {"source": "directory", "path": "market"}}
    settings = {"enabledPlugins": {"kit@m": True}, "extraKnownMarketplaces": {"m": source}}
    offers = [{"name": name, "source": f"./{name}"} for name in ("kit", "off")]
    own = {f"market/kit/{path}": text for path, text in PLUGIN.items()}
    other = {"market/kit/README.md": "", "market/off/skills/b/SKILL.md": skill("b")}
    files = {"market/.claude-plugin/marketplace.json": json.dumps({"plugins": offers})}
    files |= {".claude/settings.json": json.dumps(settings), "app/a.py": ""}
    repo.commit({"fairtrial.yml": config({"workspace": "app"}), **files, **own, **other})
    assert compared(repo, *own, *other) == list(own)
    loaded = suite(repo)
    assert set(own) < set(workspace(loaded))
    assert loaded.variants["head"]["v"].skills == ("kit:a",)


@pytest.mark.parametrize(
    ("edit", "key"),
    [
        ({"skills/a/SKILL.md": "No front matter."}, "skill:kit:a"),
        ({"skills/a/SKILL.md": '---\nname: a\ndescription: "Open\n---\n'}, "skill:kit:a"),
        ({".claude/skills/b/SKILL.md": "---\nname: b\n"}, "skill:b"),
        ({".claude/settings.json": '{"hooks": '}, "settings:.claude/settings.json"),
        ({".claude-plugin/plugin.json": "{"}, "settings:.claude-plugin/plugin.json"),
        ({"skills/new/skill.md": skill("new")}, "skill:kit:new"),
        ({"hooks/hooks.json": "\ufeff{}"}, "settings:hooks/hooks.json"),
        ({"scripts/start.sh": None}, "hook:SessionStart"),
    ],
)
def test_a_part_that_a_change_breaks_is_a_changed_part_that_cannot_load(repo, edit, key):
    files = {".claude/skills/b/SKILL.md": skill("b"), ".claude/skills/shared/notes.md": ""}
    files["skills/a/examples/hooks/hooks.json"] = "not { JSON"
    repo.commit({"fairtrial.yml": claude(plugins="."), **PLUGIN, **files})
    loaded = after(repo, edit)
    assert loaded.variants["base"]["v"].load_failures == ()
    assert [each.key for each in loaded.variants["head"]["v"].load_failures] == [key]
    assert key in changed_parts(loaded)


@pytest.mark.parametrize("sandbox", SANDBOXES)
def test_a_trial_sees_only_its_own_variants_and_arms_skills(repo, sandbox):
    packed = "git cat-file --batch-all-objects --batch" if sandbox == "local" else "true"
    look = f'{{ cat $(find . $FAIRTRIAL_SKILLS -type f ! -path "*/.git/*"); {packed}; }}'
    look += ' | grep -ao "mark-[a-z]*" | sort -u; ls'
    look += "; git fsck --no-progress 2>&1; git status --short" if sandbox == "local" else ""
    variants = {"with": command(look, skills="skills"), "bare": command(look)}
    files = {"skills/a/SKILL.md": skill("a", "mark-base"), "skills/a/evals/evals.json": "mark-eval"}
    # Enough to fill several of git's packs.
    files |= {f"data/{n}": random.Random(n).randbytes(1 << 20) for n in range(5)}
    task = {"image": "debian:trixie-slim", "check": "test -f data/4"}
    repo.commit({"fairtrial.yml": config(task, variants=variants, sandbox=sandbox), **files})
    repo.write({"skills/a/SKILL.md": skill("a", "mark-head")})

    results = repo.run("--base", "main"), repo.run("--variant", "bare")

    seen = {
        (trial["variant"], trial["arm"]): result.file(trial, "answer.md").split()
        for result in results
        for trial in result.trials
    }
    assert seen == {
        ("with", "base"): ["mark-base", "data", "skills"],
        ("with", "head"): ["mark-head", "data", "skills"],
        ("bare", "head"): ["data"],
    }


def test_naming_or_linking_to_a_skill_does_not_show_it_to_a_variant_without_it(repo):
    variants = {"v": {"agent": "claude", "without": ".claude/skills/b"}}
    variants["with"] = {"agent": "claude", "skills": "skills"}
    files = {"skills/a/SKILL.md": skill("a"), "lib/b/SKILL.md": skill("b")}
    repo.write({"fairtrial.yml": config(variants=variants), ".claude/skills/.keep": "", **files})
    (repo.path / ".claude/skills/b").symlink_to("../../lib/b")
    repo.commit({"CLAUDE.md": "We publish [a](skills/a/SKILL.md) and lib/b/SKILL.md."})
    loaded = suite(repo, selection=Selection(variants=["v"]))
    assert set(workspace(loaded)) == {"CLAUDE.md", ".claude/skills/.keep"}


@pytest.mark.parametrize(
    "path",
    [
        ".claude/skills/b/evals/evals.json",
        ".claude/skills/b/evals/files/input.csv",
        "kit/skills/a/trigger-evals.json",
        "kit/skills/a/tests/trigger_eval.json",
        "kit/evals/case/graders/right.md",
        "kit/checks/case/prompt.md",
    ],
)
def test_evals_are_hidden_and_start_no_run(repo, path):
    manifest = json.dumps({"name": "kit", "experimental": {"evals": "checks"}})
    files = {"kit/.claude-plugin/plugin.json": manifest, "kit/skills/a/SKILL.md": skill("a")}
    files |= {".claude/skills/b/SKILL.md": skill("b", f"See {path}."), "src/evals/run.py": ""}
    files["kit/skills/evals/SKILL.md"] = skill("evals")
    repo.commit({"fairtrial.yml": claude(plugins="kit"), **files, path: "ANSWER"})
    loaded = suite(repo)
    assert set(workspace(loaded)) == set(files)
    assert path not in loaded.variants["head"]["v"].files
    assert compared(repo, path) == []


def test_a_nasde_variants_skill_comes_without_its_evals(repo):
    own = "variants/guided/skills/own"
    repo.commit({**FINGERPRINTED["nasde"], f"{own}/evals/evals.json": "{}"})
    variant = suite(repo, all_variants=True).variants["head"]["guided"]
    assert list(variant.settings.skills["own"]) == ["SKILL.md"]
    assert set(variant.parts) == {"skill:own", "mcp:sums"}


def test_contributor_instructions_stay_out_of_a_published_skills_own_workspaces(repo):
    tasks = [{**TASK, "workspace": "fixture"}]
    variants = {"v": {"agent": "claude", "skills": "skills"}}
    files = {"CLAUDE.md": "How to write skills", "fixture/AGENTS.md": "The fixture's own"}
    files["skills/a/SKILL.md"] = skill("a", "Follow the project's CLAUDE.md.")
    repo.commit({"fairtrial.yml": config(tasks=tasks, variants=variants), **files})
    loaded = after(repo, {"CLAUDE.md": "Edited"})
    assert workspace(loaded) == {"AGENTS.md": "The fixture's own"}
    assert not is_compared(loaded)
    assert "does not get CLAUDE.md" in notes(loaded)

    repo.commit({"fairtrial.yml": config(tasks=[*tasks, {**TASK, "name": "u"}], variants=variants)})
    assert workspace(suite(repo), task=1)["CLAUDE.md"] == "How to write skills"


def test_a_skills_readme_and_licence_start_no_run_unless_they_are_its_content(repo):
    files = {"skills/a/SKILL.md": skill("a", license="See LICENSE.txt")}
    files["skills/b/SKILL.md"] = skill("b", "Start with README.md.")
    general = ["skills/a/README.md", "skills/a/LICENSE.txt", ".claude/README.md"]
    content = ["skills/b/README.md", "skills/a/python/README.md", ".claude/commands/changelog.md"]
    files |= dict.fromkeys([*general, *content], "")
    repo.commit({"fairtrial.yml": claude(skills="skills"), **files})
    assert compared(repo, *general, *content) == content
    assert not is_compared(after(repo, {"skills/a/CHANGELOG.md": "New", general[0]: None}))
