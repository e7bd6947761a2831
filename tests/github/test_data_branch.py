"""History, ledgers and charts on the data branch."""

import dataclasses
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from tests.github.project import BROKEN, GOOD, config


def recorded_runs(github):
    """The ids in the trend's files, which hold a run on each line."""
    lines = [
        line
        for path, data in github.files().items()
        if ".jsonl" in path
        for line in data.splitlines()
    ]
    return {run["id"] for run in map(json.loads, lines) if "id" in run}


def test_simultaneous_default_branch_runs_both_count_and_a_pull_request_does_not(
    project, job, github, tmp_path
):
    # Each waits until both have read the branch, so that one of their writes must conflict.
    (arrived := tmp_path / "arrived").mkdir()
    wait = f"mktemp -p {arrived}; until [ $(ls {arrived} | wc -l) -gt 1 ]; do sleep 0.05; done\n"
    project.start({"agent.sh": wait + GOOD})
    events = [project.event("push"), project.event("schedule")]
    with ThreadPoolExecutor() as pool:
        sweeps = list(pool.map(job, events))

    assert [done.outputs["verdict"] for done in sweeps] == ["measured"] * 2
    ids = {done.report["id"] for done in sweeps}
    assert recorded_runs(github) == ids
    assert 422 in [each["status"] for each in github.requests("git/refs")]

    pull = job(project.push({"agent.sh": BROKEN}))
    assert {run["id"] for run in pull.report["trend"]} == ids
    job(project.event("push", "refs/heads/change"))
    assert recorded_runs(github) == ids
    assert {path.rsplit(".")[-1] for path in github.files()} <= {"md", "json", "jsonl", "png"}


def test_a_rerun_pays_nothing_and_keeps_the_alert_until_a_label_accepts_it(project, job, github):
    project.start()
    event = project.push({"agent.sh": BROKEN})
    first = job(event)
    assert "fairtrial-accept" in github.comment
    charts = github.images(github.comment)

    rerun = job(dataclasses.replace(event, attempt=2))
    assert (rerun.status, rerun.fresh_trials, rerun.outputs["cost-usd"]) == (5, [], "0")
    assert len(rerun.report["trials"]) == len(first.report["trials"])
    assert github.images(github.comment) == charts
    assert len(github.requests("POST .*/git/blobs")) == len(charts) > 0

    assert job(project.queue()).status == 5
    github.set_pull(7, event.head, ["Fairtrial-Accept"])
    accepted = job(dataclasses.replace(event, attempt=3))
    assert (accepted.status, accepted.outputs["verdict"]) == (0, "regressed")
    assert "accepted" in github.comment.lower()
    queued = job(project.queue())
    assert (queued.status, queued.fresh_trials) == (0, [])


def test_a_file_over_a_megabyte_is_read_whole(project, job, github):
    project.start()
    event = project.push({"agent.sh": GOOD + "\n"})
    job(event)
    [ledger] = [path for path in github.files() if "ledgers" in path]
    github.put(ledger, github.files()[ledger] + b" " * (1 << 20))

    assert job(event).fresh_trials == []
    assert github.requests("GET .*/git/blobs")


def test_an_unaffected_pull_request_makes_a_handful_of_calls(project, job, github):
    project.start()
    job(project.event("push"))
    before = len(github.requests())

    job(project.push({"README.md": "Words."}))

    assert len(github.requests()) - before <= 8


def test_a_protected_branch_is_named_and_the_comment_still_comes(project, job, github):
    project.start()
    github.state(protected=True)

    done = job(project.push({"agent.sh": BROKEN}))

    assert done.status == 5
    assert "protection rules" in github.comment
    assert len(github.requests("git/refs")) == 2


@pytest.mark.parametrize("request_that_fails", ["POST .*/git/refs", "POST .*/git/trees"])
def test_a_write_that_lands_despite_a_502_counts_once(project, job, github, request_that_fails):
    project.start()
    github.fail(request_that_fails, 502, lands=True)

    done = job(project.event("push"))

    assert recorded_runs(github) == {done.report["id"]}
    assert "cannot" not in done.summary


def test_none_keeps_the_repository_untouched(project, job, github):
    project.start()
    done = job(project.push({"agent.sh": BROKEN}), data_branch="none")
    assert done.status == 5
    (only,) = github.requests("git/|contents/")
    assert (only["verb"], only["path"].rpartition("/")[2]) == ("GET", "agent.sh")  # To annotate.


def test_ledgers_of_long_closed_pull_requests_go_and_the_months_total_stays(project, job, github):
    paid = f"""{GOOD}echo '{{"usage": {{"cost_usd": 1}}}}' >$FAIRTRIAL_REPORT\n"""
    project.start({"fairtrial.yml": config(budget={"usd_per_month": 20}), "agent.sh": paid})
    job(project.push({"agent.sh": paid + "# Reworded."}))
    [ours] = [path for path in github.files() if "/ledgers/" in path]
    for number in (1, 2, 3, 4):
        github.put(ours.replace("pr-7-", f"pr-{number}-"), github.files()[ours])

    def closed(days_ago):
        when = datetime.now(UTC) - timedelta(days=days_ago)
        return {"state": "closed", "closed_at": f"{when:%Y-%m-%dT%H:%M:%SZ}"}

    pulls = {"1": closed(31), "2": closed(29), "3": {"state": "open"}, "7": closed(90)}
    github.state(pulls=pulls)
    sweep = job(project.event("push"))

    ledgers = [path.split("-")[1] for path in sorted(github.files()) if "/ledgers/" in path]
    assert ledgers == ["2", "3", "4"]
    assert "$18.00 left this month" in sweep.log
    assert "$17.00 left this month" in job(project.event("push")).log


def test_a_longer_cap_with_no_right_to_write_is_named_in_the_actions_own_words(
    project, job, github
):
    budget = {"usd": 5, "usd_per_pull_request": 20}
    project.start({"fairtrial.yml": config(budget=budget)})
    github.state(permissions={"contents": "read", "pull-requests": "write"})

    done = job(project.push({"agent.sh": "echo 'the key was rejected' >&2; exit 75"}))

    assert done.outputs["verdict"] == "incomplete"
    assert "cannot be stored, so this run keeps to `budget.usd`" in github.comment
    assert "Give the job `contents: write`" in github.comment
    assert "then rerun the job." in github.comment
    assert "--resume" not in github.comment.partition("Reproduce")[0]
