"""The input `doctor` tries the token's permissions, and leaves nothing behind."""

import pytest

from tests.github.project import config


def test_it_tries_a_comment_and_the_data_branch(project, github, job):
    project.start()
    event = project.event("workflow_dispatch")
    mine = {"user": {"login": event.actor}}
    github.state(pulls={"1": mine, "2": mine | {"locked": True}, "3": {"user": {"login": "x"}}})

    done = job(event, doctor="checks")

    assert (done.status, done.outputs["verdict"]) == (0, "skipped"), done.log
    assert "Wrote one on pull request 1, and deleted it" in done.summary
    assert "No check failed" in done.summary
    assert (len(github.requests("POST .*/comments")), github.comments) == (1, [])
    assert set(github.files()) == {"README.md", "vercel.json"}


@pytest.mark.parametrize(
    ("state", "fixes"),
    [
        (
            {"permissions": {"contents": "read", "pull-requests": "read"}},
            ["`pull-requests: write`", "`contents: write`"],
        ),
        ({"protected": True}, ["Exempt the branch"]),
    ],
)
def test_it_names_what_the_job_may_not_do(project, github, job, state, fixes):
    project.start()
    github.state(pulls={"1": {}}, **state)
    done = job(project.event("workflow_dispatch"), doctor="checks")
    assert (done.status, len(done.commands("error"))) == (3, len(fixes))
    assert all(fix in done.summary for fix in fixes)


def test_a_pull_request_cannot_ask_for_it_in_place_of_a_verdict(project, job):
    project.start()
    done = job(project.push({"agent.sh": "false"}), doctor="calls")
    assert (done.status, done.outputs["verdict"]) == (2, "error")
    assert "started by hand" in done.log


def test_a_missing_credential_has_a_fix_that_works_in_a_workflow(project, job):
    project.start({"fairtrial.yml": config(variants={"ours": {"agent": "codex"}})})
    done = job(project.event("workflow_dispatch"), doctor="checks")
    assert done.status == 4
    assert all("under `with`" in text and "`pass-env`" in text for text in (done.log, done.summary))


def test_it_names_the_author_that_comments_would_be_looked_for_under(project, github, job):
    project.start()
    github.state(pulls={"1": {}})
    done = job(project.event("workflow_dispatch"), doctor="checks", comment_author="ours[bot]")
    assert (done.status, github.comments) == (2, [])
    assert "`comment-author: github-actions[bot]`" in done.summary
