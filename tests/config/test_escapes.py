"""A change is held against the right base, however the config, branch or checkout is arranged."""

import resource
import shutil
import subprocess

import pytest

from fairtrial.errors import ConfigError
from tests.config.helpers import (
    after,
    command,
    config,
    is_compared,
    notes,
    skill,
    suite,
    workspace,
)
from tests.support import command_line
from tests.support.repository import Repository

CHECK = {"check": "test -f done"}


def test_a_renamed_variant_is_compared_with_the_one_it_replaces(repo):
    ours, idle = command("sh agent.sh"), {"agent": "nop"}
    before = config(CHECK, variants={"idle": idle, "old": ours})
    repo.commit({"fairtrial.yml": before, "agent.sh": "touch done"})
    repo.write({"fairtrial.yml": config(CHECK, variants={"new": ours, "lazy": idle})})
    assert repo.run("--base", "main").report["verdict"] == "unaffected"

    repo.write({"agent.sh": "true"})
    result = repo.run("--base", "main")
    assert [alert["variant"] for alert in result.report["alerts"]] == ["new"]
    assert "new takes the place of old" in result.markdown


@pytest.mark.parametrize(
    ("before", "narrowed"),
    [
        ({}, {"files": "AGENTS.md"}),
        ({"files": ["CLAUDE.md", "AGENTS.md"]}, {"files": []}),
        ({"files": "AGENTS.md", "extra_files": "CLAUDE.md"}, {"files": "AGENTS.md"}),
        ({}, {"skills": "skills"}),
    ],
)
def test_an_edit_reaches_the_head_although_the_config_stops_watching_it(repo, before, narrowed):
    def settings(keys):
        return config({"workspace": "app"}, {"agent": "claude", **keys})

    files = {"CLAUDE.md": "base", "AGENTS.md": "", "app/a": "", "skills/a/SKILL.md": skill("a")}
    repo.commit({"fairtrial.yml": settings(before), **files})
    loaded = after(repo, {"fairtrial.yml": settings(narrowed), "CLAUDE.md": "head"})
    assert is_compared(loaded)
    assert workspace(loaded)["CLAUDE.md"] == "head"
    assert "no longer lists CLAUDE.md" in notes(loaded)


def test_a_dropped_skill_is_left_out_unless_it_was_also_edited(repo):
    def settings(entry):
        return config(variant={"agent": "claude", "skills": entry})

    files = {f"skills/{name}/SKILL.md": skill(name) for name in "abc"}
    repo.commit({"fairtrial.yml": settings("skills"), **files})
    edits = {"fairtrial.yml": settings("skills/a"), "skills/b/SKILL.md": skill("b", "Edited")}
    loaded = after(repo, edits)
    installed = loaded.variants["head"]["v"].settings.skills
    assert list(installed) == ["a", "b"]
    assert "Edited" in installed["b"]["SKILL.md"].text
    assert "skills/c/SKILL.md" not in workspace(loaded)


def test_a_pull_request_cannot_take_a_tasks_files_away_by_calling_them_a_skill(repo):
    repo.commit({"fairtrial.yml": config(), "app/main.py": "", "old/SKILL.md": skill("old")})
    variants = {"v": {"agent": "claude"}, "new": {"agent": "claude", "skills": ["app", "old"]}}
    loaded = after(repo, {"fairtrial.yml": config(variants=variants), "app/SKILL.md": skill("a")})
    assert workspace(loaded, "base") == workspace(loaded) == {"app/main.py": ""}


def test_a_new_without_is_itself_what_is_compared(repo):
    repo.commit({"fairtrial.yml": config(), "CLAUDE.md": "base"})
    settings = config(variant={"agent": "claude", "without": "CLAUDE.md"})
    loaded = after(repo, {"fairtrial.yml": settings, "CLAUDE.md": "head"})
    assert is_compared(loaded) and workspace(loaded) == {}
    assert "now runs without CLAUDE.md" in notes(loaded)


@pytest.mark.parametrize("default", ["main", "origin/develop"])
def test_a_branch_is_not_blamed_for_being_behind_the_default_branch(repo, default):
    fork = repo.commit({"fairtrial.yml": config(CHECK, command("sh a.sh")), "a.sh": "true"})
    tip = repo.commit({"a.sh": "touch done"})
    repo.git("branch", "release")
    if default != "main":
        repo.git("update-ref", f"refs/remotes/{default}", tip)
        repo.git("symbolic-ref", "refs/remotes/origin/HEAD", f"refs/remotes/{default}")
    repo.git("checkout", "-q", "-b", "words", fork)
    repo.commit({"README.md": "Words"})

    result = repo.run("--base", default)

    assert (result.report["verdict"], result.report["base_commit"]) == ("unaffected", fork)
    assert "where this branch left it" in result.output
    for ref in ("release", tip):
        loaded = suite(repo, base=ref)
        assert (loaded.base_commit, "not an ancestor" in notes(loaded)) == (tip, True)
    assert suite(repo, {"GITHUB_ACTIONS": "true"}, base=tip).notices == ()
    assert suite(repo, base=fork).notices == ()


@pytest.fixture(params=["entry", "link"])
def library(repo, request):
    """A submodule of skills, which `repo` has checked out at the first of its two commits."""
    origin = Repository(repo.path.with_name("library"), repo.home)
    old = origin.commit({"a/SKILL.md": skill("a", "old")})
    new = origin.commit({"a/SKILL.md": skill("a", "new")})
    add = ["submodule", "add", "-q", "--name", "ours", str(origin.path), "lib"]
    repo.git("-c", "protocol.file.allow=always", *add)
    repo.git("-C", "lib", "checkout", "-q", old)
    variant = {"agent": "claude", "skills": "lib"}
    if request.param == "link":
        variant = {"agent": "claude"}
        (repo.path / ".claude").mkdir()
        (repo.path / ".claude/skills").symlink_to("../lib")
    repo.commit({"fairtrial.yml": config(variant=variant)})
    return new


def test_a_moved_submodule_is_compared_if_it_is_here_and_refused_if_not(repo, library):
    repo.git("-C", "lib", "checkout", "-q", library)
    assert is_compared(suite(repo, base="HEAD"))

    repo.commit()
    repo.git("submodule", "deinit", "-q", "lib")
    loaded = suite(repo, base="HEAD~")
    assert is_compared(loaded) and "new" in workspace(loaded)["lib/a/SKILL.md"]

    shutil.rmtree(repo.path / ".git/modules")
    with pytest.raises(ConfigError, match="submodule lib holds files under test") as refusal:
        suite(repo, base="HEAD~")
    assert "git submodule update --init lib" in refusal.value.fix


def test_a_moved_submodule_with_no_set_up_in_it_is_no_trouble(repo):
    (repo.path / "vendor").mkdir()
    for digit in "12":
        repo.git("update-index", "--add", "--cacheinfo", f"160000,{digit * 40},vendor")
        repo.commit({"fairtrial.yml": config(), "CLAUDE.md": "Leave vendor/ alone."})
    assert not is_compared(suite(repo, base="HEAD~"))


@pytest.mark.parametrize("path", ["dump.bin", ".claude/dump.bin"])
def test_a_huge_untracked_file_is_refused_by_name(repo, path):
    repo.commit({"fairtrial.yml": config(), ".claude/settings.json": "{}"})
    with (repo.path / path).open("wb") as file:
        file.truncate(2 << 30)
    done = subprocess.run(
        [command_line.EXECUTABLE, "plan"],
        cwd=repo.path,
        env=command_line.environment(repo.home),
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (1_500_000 << 10,) * 2),
    )
    assert (done.returncode, f"{path} is larger than the limit" in done.stderr) == (2, True)
