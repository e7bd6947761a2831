import contextlib
import json
import os
import pty
import subprocess

import pytest

from tests.support import command_line
from tests.support.suites import agent, config, task

NO_ENGINE = {"DOCKER_HOST": "unix:///nonexistent/docker.sock"}
REPLY = json.dumps({"dimensions": [{"name": "clarity", "score": 7, "reasoning": "Fine."}]})


def test_a_sweep_shows_its_plan_progress_and_summary_and_keeps_every_file(repo):
    slow_first = 'grep -q a && sleep 0.5; echo "my answer"; touch done'
    suite = config(
        [task("a", check="echo checked"), task("b", check="echo checked")],
        ours=agent(slow_first),
        judge=agent(f"echo '{REPLY}'", repeats=2, rubric={"clarity": {"description": "Clear"}}),
    )
    repo.commit({"fairtrial.yml": suite})

    result = repo.run("--attempts", 2)

    assert (result.status, result.report["schema"], result.report["verdict"]) == (0, 1, "measured")
    assert [trial["dir"] for trial in result.trials] == [
        f"trials/{name}__ours__head__{attempt}" for name in "ab" for attempt in (1, 2)
    ]
    trial = result.trials[0]
    assert (trial["status"], trial["reward"], trial["score"]) == ("scored", 1, 0.7)
    assert trial["usage"]["cost_usd"] is None
    assert result.file(trial, "prompt.md") == "Do a."
    assert result.file(trial, "answer.md").strip() == "my answer"
    assert result.file(trial, "events.jsonl") == "my answer\n"
    assert result.file(trial, "check.txt") == "checked\n"
    assert "b/done" in result.file(trial, "changes.patch")
    assert json.loads(result.file(trial, "result.json")) == trial
    assert json.loads(result.file(trial, "config.json"))["variant"]["agent"] == "command"
    replies = [p for p in (result.out / trial["dir"] / "judge").rglob("*") if p.is_file()]
    assert sum(path.read_text().strip() == REPLY for path in replies) == 2
    assert result.stdout.startswith("Plan: measure")
    assert result.stdout.index("[4/4]") < result.stdout.index("Measured")


def test_trials_run_at_the_same_time(repo, tmp_path):
    here = tmp_path / "here"
    meet = f"echo >>{here}; until [ $(wc -l <{here}) = 3 ]; do sleep 0.05; done"
    repo.commit({"fairtrial.yml": config([task(timeout=60)], ours=agent(f"{meet}; touch done"))})

    result = repo.run("--attempts", 3, "--jobs", 3)

    assert [trial["reward"] for trial in result.trials] == [1, 1, 1]


def test_an_unaffected_change_needs_no_engine_and_no_credential(repo):
    repo.commit(
        {"fairtrial.yml": config(None, "docker", claude={"agent": "claude"}), "CLAUDE.md": "a"}
    )
    repo.write({"README.md": "Only this differs."})

    result = repo.run("--base", "HEAD", env=NO_ENGINE)

    assert (result.status, result.report["verdict"], result.trials) == (0, "unaffected", [])


def test_only_changed_variants_and_new_tasks_run(repo):
    variants = {name: agent("touch done", files=[name]) for name in ("changed", "same")}
    repo.commit({"fairtrial.yml": config([task("old")], **variants), "changed": "1", "same": "1"})
    head = config([task("old"), task("new")], **variants, added=agent("touch done"))
    repo.write({"fairtrial.yml": head, "changed": "2"})

    result = repo.run("--base", "HEAD")

    assert {(t["task"], t["variant"], t["arm"]) for t in result.trials} == {
        *((name, "changed", arm) for name in ("old", "new") for arm in ("base", "head")),
        *(("new", variant, "head") for variant in ("same", "added")),
        ("old", "added", "head"),
    }
    assert [each["name"] for each in result.report["tasks"] if each["new"]] == ["new"]


@pytest.mark.parametrize(
    ("args", "env", "status", "message"),
    [
        (["--config", "absent.yml"], {}, 2, "absent.yml does not exist"),
        (["--base", "no-such-ref"], {}, 2, "no-such-ref"),
        (["--variant", "our"], {}, 2, "ours"),
        (["--shard", "3/2"], {}, 2, "I/N"),
        (["--timeout", "soon"], {}, 2, "10m"),
        (["--variant", "ours"], NO_ENGINE, 3, "Docker"),
        (["--variant", "claude"], {"CLAUDE_CODE_OAUTH_TOKEN": ""}, 4, "CLAUDE_CODE_OAUTH_TOKEN"),
        (["--variant", "claude"], {"ANTHROPIC_API_KEY": "made-up-key"}, 2, "--yes"),
    ],
)
def test_bad_input_ends_the_run_before_anything_is_written(repo, args, env, status, message):
    suite = config(None, "docker", ours=agent("true"), claude={"agent": "claude"})
    repo.commit({"fairtrial.yml": suite})

    result = repo.run(*args, env={**NO_ENGINE, **env})

    assert result.status == status
    assert message in result.stderr
    assert not result.out.exists()


def test_a_missing_credential_skips_a_variant_in_a_sweep_and_spoils_a_comparison(repo):
    suite = config(ours=agent("touch done", files=["CLAUDE.md"]), claude={"agent": "claude"})
    repo.commit({"fairtrial.yml": suite, "CLAUDE.md": "old"})
    repo.write({"CLAUDE.md": "new"})

    plan, sweep, comparison = repo.fairtrial("plan"), repo.run(), repo.run("--base", "HEAD")

    assert "not ready" in plan.stdout
    assert "claude setup-token" in plan.stdout
    assert not (repo.path / "fairtrial-results").exists()
    assert (sweep.status, {trial["variant"] for trial in sweep.trials}) == (0, {"ours"})
    assert "Variant claude was skipped" in sweep.markdown
    assert (comparison.status, comparison.report["verdict"]) == (4, "incomplete")
    assert "CLAUDE_CODE_OAUTH_TOKEN" in comparison.stderr


def test_a_second_run_into_one_folder_keeps_the_first(repo):
    repo.commit({"fairtrial.yml": config(ours=agent("touch done"))})
    first = repo.run("--out", "results", "--attempts", 2).report

    second = repo.run("--out", "results")

    assert len(second.trials) == len(list(second.out.glob("trials/*"))) == 1
    assert json.loads((second.out / "earlier" / first["id"] / "report.json").read_text()) == first
    assert repo.git("status", "--short") == ""


def test_a_folder_with_the_users_own_files_is_not_overwritten(repo):
    repo.commit({"fairtrial.yml": config(ours=agent("true")), "notes/report.md": "Mine."})

    results = repo.run("--out", "notes"), repo.run("--out", "notes", "--resume")

    assert [result.status for result in results] == [2, 2]
    assert (repo.path / "notes/report.md").read_text() == "Mine."


@pytest.mark.parametrize(("form", "name"), [("json", "report.json"), ("markdown", "report.md")])
def test_stdout_holds_only_the_format_asked_for(repo, form, name):
    repo.commit({"fairtrial.yml": config(ours=agent("touch done"))})

    result = repo.run("--format", form)

    assert result.stdout == (result.out / name).read_text()


def test_list_shows_what_can_be_named(repo):
    repo.commit({"fairtrial.yml": config([task("fix-login")], ours=agent("true"))})

    listing = repo.fairtrial("list").stdout

    assert all(f"  {name} " in listing for name in ("gemini", "fix-login", "ours", "agent-run"))


def on_a_terminal(repo, *args, typed="", **env):
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        [command_line.EXECUTABLE, *args],
        cwd=repo.path,
        env=command_line.environment(repo.home, TERM="xterm", **env),
        **dict.fromkeys(["stdin", "stdout", "stderr"], theirs),
    )
    os.close(theirs)
    os.write(ours, typed.encode())
    shown = b""
    with os.fdopen(ours, "rb", buffering=0) as screen, contextlib.suppress(OSError):
        while chunk := screen.read(4096):
            shown += chunk
    return process.wait(), shown.decode()


def test_a_terminal_gets_a_progress_bar(repo):
    repo.commit({"fairtrial.yml": config(ours=agent("touch done"))})

    status, shown = on_a_terminal(repo, "run")

    assert status == 0
    assert "━" in shown


def test_a_terminal_is_asked_before_an_api_key_is_billed_without_a_budget(repo):
    repo.commit({"fairtrial.yml": config(None, "docker", claude={"agent": "claude"})})

    status, shown = on_a_terminal(
        repo, "run", typed="n\n", ANTHROPIC_API_KEY="made-up-key", **NO_ENGINE
    )

    assert status == 2
    assert "API billing (ANTHROPIC_API_KEY)" in shown
    assert "Stopped before anything was spent" in shown


def test_a_comparison_that_nothing_could_grade_is_refused(repo):
    variant = agent("true", files=["CLAUDE.md"])
    judge = agent("false")
    repo.commit({"fairtrial.yml": config([task(check=None)], ours=variant, judge=judge)})
    repo.write({"CLAUDE.md": "new"})

    result = repo.run("--base", "HEAD", "--no-judge")

    assert result.status == 2
    assert "ungraded" in result.stderr


def test_a_change_runs_only_the_tasks_whose_workspace_it_reaches(repo):
    def suite(**keys):
        tasks = [task(name, workspace=name) for name in ("api", "web")]
        return config(tasks, ours=agent("touch done", files=["CLAUDE.md"], **keys))

    def tasks_run():
        return {trial["task"] for trial in repo.run("--base", "HEAD").trials}

    repo.commit({"fairtrial.yml": suite(), "api/CLAUDE.md": "old", "web/CLAUDE.md": "old"})
    repo.write({"api/CLAUDE.md": "new"})
    assert tasks_run() == {"api"}

    repo.write({"fairtrial.yml": suite(model="another")})
    assert tasks_run() == {"api", "web"}
