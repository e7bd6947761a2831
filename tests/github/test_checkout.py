"""Finding the true base in whatever checkout the workflow made."""

import base64
import os
import shutil
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.github.project import BROKEN, GOOD, config
from tests.support.fake_github_server import TOKEN
from tests.support.repository import Repository

README = {"README.md": "Words."}
LOGIN = "basic " + base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()


def git(project, event, *args):
    return project.origin.git("-C", event.checkout, *args)


@pytest.fixture
def moved_on(project):
    """Main has changed the agent since the pull request left it. Gives both commits of main."""
    fork_point = project.start()
    project.push(README)
    return fork_point, project.origin.commit({"agent.sh": GOOD + "\n"})


def test_the_base_is_the_test_merges_first_parent(project, job, moved_on):
    event = project.push({})
    looks = (["status", "--porcelain"], ["for-each-ref"], ["rev-parse", "HEAD"], ["config", "-l"])
    before = [git(project, event, *look) for look in looks]

    done = job(event)

    assert (done.outputs["verdict"], done.report["base_commit"]) == ("unaffected", moved_on[1])
    assert [git(project, event, *look) for look in looks] == before


@pytest.mark.parametrize("how", [{"merged": False}, {"name": "pull_request_target"}])
def test_without_a_test_merge_it_is_where_the_branch_left_main(project, job, moved_on, how):
    event = project.push({}, **how)
    event.payload["pull_request"]["base"]["sha"] = moved_on[1]

    report = job(event).report

    assert (report["base_commit"], report["head_commit"]) == (moved_on[0], event.head)


def test_a_full_clone_stays_full(project, job):
    project.start()
    event = project.event("workflow_dispatch")
    git(project, event, "fetch", "-q", "--unshallow", "origin", "main")
    newer = project.origin.commit(README)
    project.origin.git("branch", "release")

    assert job(event, base="release").report["base_commit"] == newer
    assert git(project, event, "rev-parse", "--is-shallow-repository") == "false"


@pytest.mark.parametrize("spelling", ["full", "short", "tag"])
def test_a_task_can_start_from_a_commit_that_the_checkout_lacks(project, job, spelling):
    old = project.start({"answer": "42"})
    project.origin.git("tag", "v1")
    suite = config()
    suite["tasks"][0]["ref"] = {"full": old, "short": old[:10], "tag": "v1"}[spelling]
    project.origin.commit({"fairtrial.yml": suite, "answer": None, "agent.sh": "true"})

    done = job(project.event("push"))

    assert [trial["reward"] for trial in done.report["trials"]] == [1], done.log


def test_task_folders_can_too(project, job):
    commits = [project.start({"answer": "42"}), project.origin.commit({"answer": "41"})]
    task = {"prompt": "Answer.", "check": "grep -q 42 answer"}
    folders = {f"my tasks/t{n}/task.yml": {**task, "ref": ref} for n, ref in enumerate(commits)}
    unrelated = {"other/task.yml": {"ref": "f" * 40}}
    suite = config(tasks=["my tasks/*"])
    project.origin.commit({"fairtrial.yml": suite, "agent.sh": "true", **folders, **unrelated})

    done = job(project.event("push"))

    assert [trial["reward"] for trial in done.report["trials"]] == [1, 0], done.log


@pytest.mark.parametrize("persisted", [False, True])
def test_a_private_origin_gets_the_token_once(project, job, persisted):
    base = project.start()
    event = project.push(README)
    with private_origin(project.origin.path) as url:
        git(project, event, "remote", "set-url", "origin", f"{url}/.git")
        if persisted:
            git(project, event, "config", f"http.{url}/.extraheader", f"AUTHORIZATION: {LOGIN}")
        done = job(event, env={"GITHUB_SERVER_URL": url})

    assert done.report["base_commit"] == base
    assert (LOGIN in (event.checkout / ".git/config").read_text()) == persisted


def test_a_base_that_cannot_be_fetched_is_an_error(project, job, github):
    project.start()
    event = project.push(README)
    git(project, event, "remote", "set-url", "origin", event.checkout / "gone")

    assert job(event).status == 3
    assert "fetch-depth: 0" in github.comment


def test_a_job_with_no_checkout_is_told_so(project, job):
    project.start()
    event = project.event("push")
    shutil.rmtree(event.checkout / ".git")

    done = job(event)

    assert done.status == 2
    assert "actions/checkout" in done.summary


@pytest.mark.parametrize("merged", [True, False])
def test_both_commits_of_a_moved_submodule_are_fetched(project, job, merged):
    origin = project.origin
    library = Repository(origin.path.with_name("library"), origin.home)
    old, new = library.commit({"agent.sh": GOOD}), library.commit({"agent.sh": BROKEN})
    variant = {"agent": "command", "command": "sh lib/agent.sh"}
    (origin.path / "lib").mkdir()
    origin.git("update-index", "--add", "--cacheinfo", f"160000,{old},lib")
    modules = '[submodule "ours"]\npath = lib\nurl = ../library\n'
    project.start({"fairtrial.yml": config(variants={"ours": variant}), ".gitmodules": modules})
    origin.git("update-index", "--cacheinfo", f"160000,{new},lib")
    event = project.push({}, merged=merged)

    assert job(event, "--if-idle").status == 1
    done = job(event)
    assert done.outputs["verdict"] == "regressed", done.log
    assert git(project, event, "status", "--porcelain") == ""


@contextmanager
def private_origin(root):
    """Serves a repository to requests that carry exactly one login, as GitHub does."""

    class Handler(BaseHTTPRequestHandler):
        def serve(self):
            if self.headers.get_all("Authorization") != [LOGIN]:
                return self.send_error(400)
            path, _, query = self.path.partition("?")
            variables = {
                "PATH": os.environ["PATH"],
                "GIT_PROJECT_ROOT": str(root),
                "GIT_HTTP_EXPORT_ALL": "1",
                "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
                "REQUEST_METHOD": self.command,
                "CONTENT_TYPE": self.headers.get("Content-Type", ""),
                "PATH_INFO": path,
                "QUERY_STRING": query,
            }
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            reply = subprocess.check_output(["git", "http-backend"], input=sent, env=variables)
            return self.wfile.write(b"HTTP/1.0 200 OK\r\n" + reply)

        do_GET = do_POST = serve

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
