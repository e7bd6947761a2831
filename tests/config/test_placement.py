"""Where a variant's files land."""

import pytest

from fairtrial.config.overlay import overlay
from fairtrial.errors import ConfigError
from tests.config.helpers import TASK, answers, command, config, suite, workspace


@pytest.mark.parametrize(
    ("folder", "place"), [(".", None), (".", "my app"), ("bench", None), ("bench", "../my app")]
)
def test_a_named_script_runs_wherever_the_config_and_the_workspace_are(repo, folder, place):
    settings = config({"workspace": place}, command("sh agent.sh", files="agent.sh"))
    script = f"{folder}/agent.sh"
    repo.commit({f"{folder}/fairtrial.yml": settings, script: "echo old", "my app/a.txt": "a"})
    repo.write({script: "echo new"})
    result = repo.run("--base", "main", "--config", f"{folder}/fairtrial.yml")
    assert answers(result) == {("t", "base"): "old", ("t", "head"): "new"}


def test_each_arm_brings_its_nested_files_and_deletions_to_a_pinned_workspace(repo):
    old = repo.commit({"CLAUDE.md": "ancient", "api/CLAUDE.md": "ancient", "api/a.py": "v1"})
    files = {"CLAUDE.md": "root", "api/CLAUDE.md": "base", "api/a.py": "v2"}
    repo.commit({"fairtrial.yml": config({"ref": old}), **files})
    repo.write({"CLAUDE.md": None, "api/CLAUDE.md": "head", "api/a.py": "v3"})
    loaded = suite(repo, base="main")
    assert workspace(loaded, "base") == {**files, "api/a.py": "v1"}
    assert workspace(loaded) == {"api/CLAUDE.md": "head", "api/a.py": "v1"}


def test_a_package_gets_the_instructions_above_it_and_not_those_beside_it(repo):
    files = {"CLAUDE.md": "root", "api/CLAUDE.md": "api", "web/CLAUDE.md": "web"}
    files |= {".claude/settings.json": "outer", "api/.claude/settings.json": "inner"}
    repo.commit({"fairtrial.yml": config({"workspace": "api"}), **files})
    repo.write({"web/CLAUDE.md": "edited"})
    loaded = suite(repo, base="main")
    assert workspace(loaded) == {"CLAUDE.md": "root\n\napi", ".claude/settings.json": "inner"}
    assert loaded.variants["base"]["v"].fingerprint == loaded.variants["head"]["v"].fingerprint


def test_a_change_in_one_package_leaves_the_tasks_of_another_alone(repo):
    tasks = [{**TASK, "name": name, "workspace": name} for name in ("api", "web")]
    repo.commit({"fairtrial.yml": config(tasks=tasks), "api/CLAUDE.md": "a", "web/CLAUDE.md": "w"})
    repo.write({"api/CLAUDE.md": "edited"})
    loaded = suite(repo, base="main")
    seen = [
        {overlay(arm["v"], task).fingerprint for arm in loaded.variants.values()}
        for task in loaded.tasks
    ]
    assert [len(each) for each in seen] == [2, 1]


def test_another_repository_gets_our_instructions_in_place_of_its_own(repo):
    other = type(repo)(repo.path.parent / "other", repo.home)
    first = other.commit({"lib/CLAUDE.md": "theirs", "lib/a.py": "one"})
    other.commit({"lib/a.py": "two"})
    task = {"repo": other.path.as_uri(), "ref": first[:8], "workspace": "lib"}
    repo.commit({"fairtrial.yml": config(task), "CLAUDE.md": "ours"})
    repo.write({"CLAUDE.md": None})
    loaded = suite(repo, base="main")
    assert workspace(loaded, "base") == {"CLAUDE.md": "ours", "a.py": "one"}
    assert workspace(loaded) == {"a.py": "one"}


def test_imports_come_from_each_arm(repo):
    files = {"CLAUDE.md": "See @docs/a.md. Not `@docs/c.py`", "docs/a.md": "@b.md @my\\ d.md"}
    files |= {"docs/b.md": "b @a.md", "docs/c.py": "c", "docs/my d.md": "d"}
    repo.commit({"fairtrial.yml": config(), **files})
    repo.write({"docs/b.md": "edited", "docs/c.py": "edited", "docs/my d.md": None})
    head = workspace(suite(repo, base="main"))
    assert (head["docs/b.md"], head["docs/c.py"], "docs/my d.md" in head) == ("edited", "c", False)


def test_an_import_from_above_the_workspace_is_brought_in(repo):
    files = {"CLAUDE.md": "@README.md", "README.md": "top", "docs/style.md": "tabs"}
    files |= {"api/README.md": "api", "api/CLAUDE.md": "@../docs/style.md"}
    repo.write({"fairtrial.yml": config({"workspace": "api"}), **files})
    assert workspace(suite(repo)) == {
        "CLAUDE.md": "@.imported/README.md\n\n@.imported/docs/style.md",
        ".imported/README.md": "top",
        ".imported/docs/style.md": "tabs",
        "README.md": "api",
    }


def test_linked_instructions_and_skills_follow_their_targets(repo):
    skill = "---\nname: s\ndescription: d\n---\n"
    variant = command("cat CLAUDE.md .claude/skills/s/ref.md", files=["CLAUDE.md", ".claude"])
    repo.write({"fairtrial.yml": config(variant=variant), "AGENTS.md": "old ", ".claude/x": ""})
    repo.write({"skills/s/SKILL.md": skill, "skills/s/ref.md": "old"})
    (repo.path / "CLAUDE.md").symlink_to("AGENTS.md")
    (repo.path / ".claude/skills").symlink_to("../skills")
    repo.commit()
    repo.write({"AGENTS.md": "new ", "skills/s/ref.md": "new"})
    result = repo.run("--base", "main")
    assert answers(result) == {("t", "base"): "old old", ("t", "head"): "new new"}


def test_links_and_imports_reach_neither_outside_nor_hidden_files(repo):
    (repo.path.parent / "private.md").write_text("MARKER")
    repo.write({"fairtrial.yml": config({"tests": "hidden"}), "hidden/t.md": "MARKER"})
    repo.write({"CLAUDE.md": "@../private.md @hidden/t.md @.git/config", ".claude/x": ""})
    (repo.path / ".claude/out.md").symlink_to(repo.path.parent / "private.md")
    (repo.path / ".claude/in").symlink_to("../hidden")
    (repo.path / ".claude/loop").symlink_to(".")
    loaded = suite(repo)
    assert set(loaded.variants["head"]["v"].files) == {"CLAUDE.md", ".claude/x"}
    assert "MARKER" not in str(workspace(loaded))
    assert any(".claude/out.md leads outside" in notice for notice in loaded.notices)


def test_variants_with_and_without_a_skill(repo):
    skill = "---\nname: s\ndescription: d\n---\n"
    variants = {
        "with": {"agent": "claude", "skills": "lib", "place": {"CLAUDE.md": "lib/short.md"}},
        "without": {"agent": "claude", "without": ".claude/skills/own"},
    }
    files = {"lib/s/SKILL.md": "# no front matter", ".claude/skills/own/SKILL.md": skill}
    repo.write({"fairtrial.yml": config(variants=variants), "lib/short.md": "short", **files})
    loaded = suite(repo)
    assert loaded.variants["head"]["with"].skills == ("own", "s")
    assert loaded.variants["head"]["without"].skills == ()
    assert workspace(loaded, variant="with")["CLAUDE.md"] == "short"
    assert ".claude/skills/own/SKILL.md" not in workspace(loaded, variant="without")


def test_a_variant_cannot_place_hidden_tests(repo):
    variant = {"agent": "claude", "place": {"answers": "hidden"}}
    repo.write({"fairtrial.yml": config({"tests": "hidden"}, variant), "hidden/t.py": ""})
    with pytest.raises(ConfigError, match="hidden is hidden from agents"):
        suite(repo)


def test_a_misspelt_file_is_pointed_out(repo):
    settings = config(variant={"agent": "claude", "files": "CLAUD.md"})
    repo.commit({"fairtrial.yml": settings, "CLAUDE.md": "a"})
    assert "CLAUD.md, in the `files` of v, matches no file" in repo.run("--base", "main").markdown
