import os
import shutil

import pytest

from tests.support.suites import SANDBOXES, agent, by_variant, config, rewards, task

MARKER = "marker-4c1e"


def changed_paths(patch):
    return sorted(line.split(" b/")[-1] for line in patch.splitlines() if line.startswith("diff "))


def test_the_workspace_is_one_clean_commit_with_each_arms_own_files(repo):
    look = "git rev-list --all --count; git status --short; git ls-files; cat CLAUDE.md; touch done"
    suite = config(ours=agent(look, files=["CLAUDE.md", "rules"]))
    repo.commit({"fairtrial.yml": suite, "CLAUDE.md": "old\n", "rules/a.md": "a", "app.py": ""})
    repo.write({"CLAUDE.md": "new\n", "rules/a.md": None, "rules/b.md": "b", "unrelated.py": ""})

    result = repo.run("--base", "HEAD")

    seen = {trial["arm"]: result.file(trial, "answer.md").split() for trial in result.trials}
    assert seen == {
        "base": ["1", "CLAUDE.md", "app.py", "rules/a.md", "old"],
        "head": ["1", "CLAUDE.md", "app.py", "rules/b.md", "new"],
    }
    assert {tuple(changed_paths(result.file(t, "changes.patch"))) for t in result.trials} == {
        ("done",)
    }


def test_tasks_that_share_a_workspace_can_be_built_at_once(repo, tmp_path):
    """This git holds the index's lock for a while, as the real one does in a large repository."""
    hold = '(set -C; : >"$GIT_DIR/index.lock") || exit; sleep 0.5; rm "$GIT_DIR/index.lock"'
    (git := tmp_path / "bin/git").parent.mkdir()
    real = shutil.which("git")
    git.write_text(f'#!/bin/sh\nif [ "$1" = read-tree ]; then {hold}; fi\nexec {real} "$@"\n')
    git.chmod(0o755)
    tasks = [task(name, setup=f"echo {name}") for name in ("one", "two", "three")]
    suite = config(tasks, retries=0, ours=agent("git diff --quiet HEAD && touch done"))
    repo.commit({"fairtrial.yml": suite, "app.py": ""})

    result = repo.run("--jobs", "3", env={"PATH": f"{git.parent}:{os.environ['PATH']}"})

    assert [trial["reward"] for trial in result.trials] == [1, 1, 1], result.output


@pytest.mark.parametrize("sandbox", SANDBOXES)
def test_answers_cannot_be_found_from_inside_a_trial(repo, sandbox):
    where = "." if sandbox == "local" else "/workspace /tmp /fairtrial /root /home"
    history = "git cat-file --batch-all-objects --batch 2>/dev/null"
    search = f"{{ grep -ra 'marker[-]' {where}; {history} | grep -a 'marker[-]'; }}; true"
    start = repo.commit({"visible.txt": "marker-control\n"})
    repo.commit({"later.txt": MARKER})
    repo.git("tag", MARKER)
    keys = {"tests": "hidden", "solution": f"echo {MARKER}", "check": "test -f test.txt"}
    tasks = [task("pinned", ref=start, **keys), task("current", **keys)]
    suite = config(tasks, sandbox, ours=agent(search))
    repo.commit({"fairtrial.yml": suite, "hidden/test.txt": MARKER, "later.txt": None})
    (repo.path / "results").mkdir()

    repo.run("--out", "results")
    result = repo.run("--out", "again")

    for trial in result.trials:
        found = result.file(trial, "answer.md")
        assert "marker-control" in found
        assert MARKER not in found
        assert trial["reward"] == 1


@pytest.mark.parametrize("sandbox", SANDBOXES)
@pytest.mark.parametrize("filler", [0, 1600], ids=["small", "large"])
def test_the_patch_is_the_true_diff_and_can_be_replayed(repo, sandbox, filler):
    work = """
    echo new >edited.txt; rm -r gone; chmod +x tool.sh; ln -s edited.txt link
    mkdir -p 'new dir'; printf '\\0\\1' >'new dir/é.bin'; rm swap; mkdir swap; echo in >swap/file
    echo ignored >build.log; rm -rf .git; echo more >>CLAUDE.md
    """
    check = (
        "grep -q new link && test -x tool.sh -a ! -e gone/a -a -s 'new dir/é.bin' -a -f swap/file"
    )
    suite = config(
        [task(check=check, setup="echo generated >from-setup")],
        sandbox,
        ours=agent(work, files=["CLAUDE.md"]),
    )
    files = dict.fromkeys(["edited.txt", "gone/a", "tool.sh", "swap", "CLAUDE.md"], "old\n")
    files |= {f"filler/{number}": "" for number in range(filler)}
    repo.commit({"fairtrial.yml": suite, ".gitignore": "*.log\n", **files})

    result = repo.run()

    (trial,) = result.trials
    patch = result.file(trial, "changes.patch")
    assert trial["reward"] == 1
    assert changed_paths(patch) == [
        *("CLAUDE.md", "build.log", "edited.txt", "gone/a", "link", "new dir/é.bin"),
        *("swap", "swap/file", "tool.sh"),
    ]
    assert "-old\n+new\n" in patch
    replayed = repo.fairtrial("replay", result.out, "fix__ours__head__1")
    assert "Reward: 1.00 now, 1.00 in the saved trial" in replayed.stdout, replayed.output


def test_a_file_too_large_for_the_patch_is_named(repo):
    work = "head -c 20000000 /dev/zero >dump.bin; echo source >done"
    repo.commit({"fairtrial.yml": config(ours=agent(work))})

    result = repo.run()

    (trial,) = result.trials
    assert changed_paths(result.file(trial, "changes.patch")) == ["done"]
    assert trial["flags"] == ["Too large, and left out of the patch: dump.bin."]


def test_replay_refuses_a_task_that_has_changed_since(repo):
    repo.commit({"README.md": ""})
    repo.write({"fairtrial.yml": config(ours=agent("touch done"))})
    result = repo.run()
    repo.write({"fairtrial.yml": config([task(check="false")], ours=agent("touch done"))})

    replayed = repo.fairtrial("replay", result.out, "fix__ours__head__1")

    assert replayed.status == 2
    assert "is not here as it was then" in replayed.stderr


@pytest.mark.docker
def test_a_shell_opens_on_a_saved_trials_workspace(repo):
    repo.commit({"fairtrial.yml": config(None, "docker", ours=agent("echo from-agent >done"))})
    result = repo.run()

    shell = repo.start("replay", result.out, "fix__ours__head__1", "--shell")

    assert "from-agent" in shell.communicate("cat done\n")[0]


@pytest.mark.parametrize("sandbox", SANDBOXES)
def test_odd_file_names_and_a_deleted_workspace_are_graded(repo, sandbox):
    long = "x" * 250
    names = f"""done {long} "$(printf 'not\\377utf8')" "$(printf 'two\\nlines')" 'a"b' ./-rf"""
    odd = agent(f"touch {names}; mkfifo pipe; ln -s loop loop", artifacts=["*"])
    gone = agent('here=$PWD; cd /; rm -rf "$here"')
    repo.commit({"fairtrial.yml": config(None, sandbox, odd=odd, gone=gone), "app.py": "x"})

    result = repo.run()

    trials = by_variant(result)
    assert rewards(result) == {"odd": 1, "gone": 0}
    assert (result.out / trials["odd"]["dir"] / "artifacts" / long).is_file()
    assert "deleted file" in result.file(trials["gone"], "changes.patch")


def test_a_change_may_delete_the_only_file_of_the_workspace(repo):
    look = agent("git status --short; ls; touch done", files=["CLAUDE.md"])
    repo.commit({"fairtrial.yml": config(ours=look), "CLAUDE.md": "old"})
    repo.write({"CLAUDE.md": None})

    result = repo.run("--base", "HEAD")

    seen = {trial["arm"]: result.file(trial, "answer.md").split() for trial in result.trials}
    assert seen == {"base": ["CLAUDE.md"], "head": []}
