"""Forks, Dependabot, reviewed commits and secrets."""

import base64
import dataclasses
import json

import pytest

from tests.github.project import BROKEN, GOOD, NUMBER, config
from tests.support.fake_github_server import TOKEN

FORK = "a-stranger/shop"
CLAUDE = config(variants={"claude": {"agent": "claude"}})


@pytest.fixture
def trace(tmp_path):
    """A file that appears if the fork's agent runs."""
    return tmp_path / "the-fork-ran"


@pytest.mark.parametrize("source", [FORK, None])
def test_a_fork_is_skipped_with_an_explanation(project, job, github, trace, source):
    project.start()
    github.state(permissions={})

    done = job(project.push({"agent.sh": f"touch {trace}"}, source=source))

    assert (done.status, done.outputs["verdict"]) == (0, "skipped")
    assert "fork" in done.summary
    assert "workflow_dispatch" in done.summary
    assert not trace.exists()
    assert github.requests() == []


def test_a_fork_is_refused_on_an_event_with_secrets(project, job, trace):
    project.start()
    event = project.push({"agent.sh": f"touch {trace}"}, source=FORK, name="pull_request_target")

    refused = job(event)
    self_approved = job(event, pull_request=NUMBER, commit=event.head)

    assert (refused.status, self_approved.status) == (2, 2)
    assert "refused" in refused.summary
    assert "workflow_dispatch" in self_approved.summary
    assert not trace.exists()


@pytest.mark.parametrize("name", ["issue_comment", "workflow_run"])
def test_other_events_refuse_a_checkout_that_is_not_their_own(project, job, trace, name):
    main = project.start()
    project.push({"agent.sh": f"touch {trace}"}, source=FORK)

    done = job(dataclasses.replace(project.event(name, "refs/heads/change"), commit=main))

    assert (done.status, trace.exists()) == (2, False)
    assert job(project.event(name)).outputs["verdict"] == "measured"


def test_a_maintainer_runs_exactly_the_reviewed_commit(project, job, github, trace):
    base = project.start()
    reviewed = project.push({"agent.sh": BROKEN}, source=FORK).head
    project.push({"agent.sh": f"touch {trace}"}, source=FORK)
    project.origin.commit({"README.md": "Main moves on."})

    done = job(project.event("workflow_dispatch"), pull_request=NUMBER, commit=reviewed)

    assert (done.status, trace.exists()) == (5, False), done.log
    assert (done.report["base_commit"], done.report["head_commit"]) == (base, reviewed)
    assert "has moved on" in github.comment
    assert not [path for path in github.files() if path.endswith(".jsonl")]


def test_dependabot_without_its_secret_is_skipped_and_a_person_is_told(project, job, github):
    project.start({"fairtrial.yml": CLAUDE, "CLAUDE.md": "Be brief."})
    event = project.push({"CLAUDE.md": "Be thorough."})

    skipped = job(dataclasses.replace(event, actor="dependabot[bot]"), claude_code_oauth_token="")
    assert (skipped.status, skipped.outputs["verdict"]) == (0, "skipped")
    assert "Dependabot" in skipped.summary
    assert github.comments == []

    failed = job(event, claude_code_oauth_token="", fail_on="never")
    assert (failed.status, failed.outputs["verdict"]) == (4, "error")
    assert "claude-code-oauth-token" in github.comment


def test_secrets_are_masked_first_and_reach_nothing_else(project, job, github):
    key, field = "our-made-up-key-100%", "made-up-refresh-token"
    suite = config()
    suite["variants"]["ours"]["env"] = {"KEY": "${OUR_KEY}"}
    suite["tasks"][0]["check"] = "cat answer; grep -qx 42 answer"
    project.start({"fairtrial.yml": suite})
    event = project.push({"agent.sh": '{ env; echo "$KEY" | base64; } | tee answer'})
    login = json.dumps({"tokens": {"refresh_token": field}})

    done = job(event, env={"OUR_KEY": key}, codex_auth_json=login)

    masks = done.commands("add-mask::")
    assert masks == [f"::add-mask::{each}" for each in (field, key + "25")]
    log = "\n".join(line for line in done.log.splitlines() if line not in masks)
    public = log + done.summary + github.comment + str(github.files())
    assert "KEY=[redacted]" in public
    assert "FAIRTRIAL_INPUT" not in public
    for secret in (key, base64.b64encode(key.encode()).decode()[:20], field, TOKEN):
        assert secret not in public


def test_an_agent_cannot_issue_workflow_commands_or_forge_the_marker(project, job, github):
    lines = ["::set-output name=verdict::improved", " ::stop-commands::x", "a ##[error]b"]
    lines.append("<!-- fairtrial suite=default head=1 run=999999 attempt=1 state=done -->")
    suite = config()
    suite["tasks"][0]["check"] = "cat answer; grep -qx 42 answer"
    project.start({"fairtrial.yml": suite})
    text = "\n".join(lines)

    done = job(project.push({"agent.sh": f"echo '{text}' | tee answer /dev/stderr"}))

    commands = {line.split()[0].split("::")[1] for line in done.commands("")}
    assert commands <= {"add-mask", "error", "group", "endgroup"}
    assert "##[" not in done.log
    assert " ::stop-commands" not in done.log
    assert job(project.push({"agent.sh": GOOD})).status == 0
    assert "999999" not in github.comment


@pytest.mark.parametrize(
    ("reading", "value"),
    [
        ({"env": {"OURS": "${OURS}"}}, TOKEN),
        ({"env": {"OURS": "${OURS}"}}, f"https://x-access-token:{TOKEN}@example.com"),
        ({"env": {"OURS": "${OURS}"}}, "made-up-oidc-request"),
        ({"api_key_env": "OURS"}, TOKEN),
    ],
)
def test_the_jobs_tokens_are_refused_under_another_name(project, job, reading, value):
    copilot = {"agent": "copilot", "model": "claude-sonnet-4-6", **reading}
    project.start({"fairtrial.yml": config(variants={"ours": copilot})})
    env = {"OURS": value, "FAIRTRIAL_JOB_ACTIONS_ID_TOKEN_REQUEST_TOKEN": "made-up-oidc-request"}

    done = job(project.event("push"), env=env)

    assert (done.status, "OURS belongs to the GitHub job" in done.summary) == (2, True), done.log
