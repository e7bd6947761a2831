"""The Action on the runners, checkouts and services that teams have."""

import json
import os
import re
import signal
import subprocess
import tempfile
import uuid
from pathlib import Path
from urllib.parse import unquote

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from fairtrial.github.api import Api
from fairtrial.github.branch import DataBranch
from fairtrial.github.event import read_event
from fairtrial.github.inputs import read_inputs
from fairtrial.guards.paths import portable
from tests.github.job import finished
from tests.github.project import BROKEN, GOOD, config
from tests.sandbox.registry import AUTH, PASSWORD, registry
from tests.sandbox.support import wait_for
from tests.support import engine
from tests.support.act import ROOT, WORKFLOWS, copy_action

SOCKET = os.environ.get("DOCKER_HOST", "/var/run/docker.sock").removeprefix("unix://")
REFUSED_BY_UPLOAD = '":<>|*?\r\n'


def step_environment(job, event, image, **env):
    """What action.yml gives its scripts."""
    step = {
        "GITHUB_ACTION_PATH": ROOT,
        "GITHUB_WORKSPACE": event.checkout,
        "FAIRTRIAL_IMAGE": image,
        "FAIRTRIAL_SOCKET": SOCKET,
        "FAIRTRIAL_RUN_LABEL": uuid.uuid4().hex,
        "FAIRTRIAL_RUNNER_NETWORK": "none",
        **dict.fromkeys(["FAIRTRIAL_BASE", "FAIRTRIAL_TIP", "FAIRTRIAL_TARGET"], ""),
        **env,
    }
    found = job.environment(event, step, config="", merge="", pass_env="", data_branch="none")
    results = Path(tempfile.mkdtemp(dir=found["RUNNER_TEMP"]), "results")
    return {**found, "FAIRTRIAL_RESULTS": str(results)}


def script(name, env):
    command = ["bash", ROOT / "runner/action" / name]
    ran = subprocess.run(command, env=env, capture_output=True, text=True)
    return finished(ran.returncode, ran.stdout + ran.stderr, env)


@pytest.mark.docker
def test_the_runner_has_the_jobs_logins_and_a_timed_out_step_leaves_nothing(
    project, job, runner_image, tmp_path
):
    """After a step's `timeout-minutes`, GitHub sends SIGINT and runs no further script of ours."""
    with registry(private=True) as private:
        # The store's program is not in the runner's container, and neither is the context.
        job_config = {**private.login(), "credsStore": "absent", "currentContext": "elsewhere"}
        (tmp_path / "config.json").write_text(json.dumps(job_config))
        suite = config("a-private", "b-looks", "c-waits", sandbox="docker", network="none")
        for task in suite["tasks"]:
            task["image"] = "debian:trixie-slim"
        suite["tasks"][0]["image"] = f"{private.host}/private"
        suite["tasks"][2]["check"] = "sleep 500"
        suite["variants"]["ours"]["env"] = {"SEEN": "${FAIRTRIAL_DOCKER_LOGINS:-nothing}"}
        agent = f'[ "$SEEN" = nothing ] && [ ! -e ~/.docker ] && {GOOD}'
        project.start({"fairtrial.yml": {**suite, "retries": 0}, "agent.sh": agent})
        env = step_environment(job, project.event("push"), runner_image, DOCKER_CONFIG=tmp_path)
        ours = {"label": f"fairtrial.job={env['FAIRTRIAL_RUN_LABEL']}"}
        results, api = Path(env["FAIRTRIAL_RESULTS"]), engine.client().api

        command = ["bash", ROOT / "runner/action/run.sh"]
        with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as step:
            wait_for(lambda: step.poll() or len([*results.glob("trials/*/result.json")]) == 2)
            step.send_signal(signal.SIGINT)
            done = finished(step.wait(), step.stdout.read(), env)

    assert private.served == {"private"}, done.log
    assert [trial["reward"] for trial in done.report["trials"]] == [None, 1]
    assert {f"::add-mask::{AUTH}", f"::add-mask::{PASSWORD}"} <= set(done.commands("add-mask"))
    assert done.outputs["verdict"] == "incomplete"
    wait_for(lambda: not api.containers(all=True, filters=ours) + api.networks(filters=ours))


@pytest.mark.docker
def test_a_job_in_a_container_is_told_what_to_do(project, job, runner_image, tmp_path):
    project.start()
    env = step_environment(job, project.event("push"), runner_image)

    named = script("prepare.sh", {**env, "FAIRTRIAL_JOB_CONTAINER": "0123abcd"})
    assert (named.status, named.outputs["verdict"]) == (3, "error")
    assert "a job with no `container`" in named.summary

    unseen = script("run.sh", {**env, "FAIRTRIAL_RESULTS": f"{tmp_path}/not-on-the-engine/results"})
    assert unseen.status == 3
    assert "If the runner is itself a container" in unseen.summary


@pytest.mark.docker
def test_the_runner_images_registry_is_named_when_it_refuses(project, job):
    project.start()
    with registry(private=True) as private:
        image = f"{private.host}/runner"
        env = step_environment(job, project.event("push"), image, FAIRTRIAL_INPUT_IMAGE=image)
        done = script("run.sh", env)

    assert (done.status, done.outputs["verdict"]) == (3, "error")
    assert f"{image} cannot be pulled" in done.summary and "`docker login`" in done.summary


@pytest.mark.docker
def test_the_image_builds_from_a_copy_made_on_windows(runner_image, tmp_path, tags):
    copy = copy_action(tmp_path / "copy")
    for path in [copy / "Dockerfile", *copy.rglob("*.sh")]:
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
        path.chmod(0o644)
    tags.add(tag := f"{runner_image}-windows")
    network = os.environ.get("FAIRTRIAL_BUILD_NETWORK", "default")
    subprocess.check_call(["docker", "build", "--quiet", f"--network={network}", "-t", tag, copy])

    check = "fairtrial --version && find /opt/fairtrial -name '*.sh' | xargs -n1 bash -n"
    run = ["docker", "run", "--rm", "--network=none", "--entrypoint=sh", tag, "-c", check]
    assert subprocess.check_output(run, text=True).startswith("fairtrial ")


def test_a_windows_checkout_keeps_line_ends_and_the_build_needs_no_buildkit(repo):
    repo.commit({".gitattributes": (ROOT / ".gitattributes").read_text(), "run.sh": "true\n"})
    repo.git("clone", "-q", "--config=core.autocrlf=true", repo.path, repo.home / "clone")
    assert (repo.home / "clone/run.sh").read_bytes() == b"true\n"

    dockerfile = (ROOT / "Dockerfile").read_text()
    assert not re.search(r"--chmod|--link|--mount|<<|# ?syntax", dockerfile)
    assert set(re.findall(r"^FROM (\S+:\S+)", dockerfile, re.MULTILINE)) == {"debian:trixie-slim"}


def test_the_comment_has_its_command_for_powershell_too(project, job, github):
    project.start({"it's $ours.yml": config("one", "two", gate={"rule": "threshold"})})

    job(project.push({"agent.sh": BROKEN}), config="it's $ours.yml")

    [command] = re.findall(r"(?s)```powershell\n(.*?)```", github.comment)
    assert '-v "${PWD}:/repo" `\n' in command and ":-" not in command
    assert "--config 'it''s $ours.yml'" in command and "--tasks 'one,two'" in command


def test_kept_files_have_names_that_can_be_uploaded(project, job):
    suite = config()
    suite["variants"]["ours"]["artifacts"] = ["logs/"]
    agent = f"mkdir -p 'logs/a|b'; echo kept >logs/run-10:00.log; touch 'logs/a|b/why?'; {GOOD}"
    project.start({"fairtrial.yml": suite, "agent.sh": agent})

    results = Path(job(project.event("push")).outputs["results"])

    [log] = results.glob("trials/*/artifacts/logs/run-10%3A00.log")
    assert log.read_text() == "kept\n"
    assert (log.parent / "a%7Cb/why%3F").is_file()


@given(st.text(f"{REFUSED_BY_UPLOAD}%3Aa/é\\", max_size=20), st.sampled_from([1, 100]))
def test_any_name_is_made_portable_and_short_ones_can_be_read_back(name, times):
    encoded = portable(name * times)

    assert not set(encoded) & set(REFUSED_BY_UPLOAD)
    assert all(len(part.encode()) <= 255 for part in encoded.split("/"))
    assert times > 1 or unquote(encoded) == name


def test_the_data_branch_opts_out_of_vercel_even_if_it_is_older(project, job, github):
    project.start()
    job(project.event("push"))
    opt_out = {"git": {"deploymentEnabled": False}}
    assert json.loads(github.files()["vercel.json"]) == opt_out

    env = job.environment(project.event("push"))
    inputs = read_inputs(env)
    event = read_event(env, inputs)
    branch = DataBranch(Api(event, inputs.github_token), event, inputs.data_branch)
    branch.remove(["vercel.json"], "As an earlier release left it")
    assert "vercel.json" not in github.files()
    job(project.push({"agent.sh": BROKEN}))
    assert json.loads(github.files()["vercel.json"]) == opt_out


def test_a_secret_of_indented_json_is_explained_and_no_brace_is_masked(project, job):
    suite = config()
    suite["variants"]["ours"]["env"] = {"LOGIN": "${OUR_LOGIN}"}
    project.start({"fairtrial.yml": suite})
    login = {"tokens": {"access_token": "made-up-access-token"}}
    indented = json.dumps(login, indent=2)

    done = job(
        project.event("push"),
        env={"OUR_LOGIN": indented.replace("access-token", "other-token")},
        pass_env="OUR_LOGIN",
        codex_auth_json=indented + "\n",
        gemini_oauth_creds=json.dumps(login),
    )

    warned = re.findall(r"jq -c \. FILE \| gh secret set (\w+)", done.log)
    assert warned == ["CODEX_AUTH_JSON", "OUR_LOGIN"]
    masked = [line.removeprefix("::add-mask::") for line in done.commands("add-mask")]
    assert {"made-up-access-token", "made-up-other-token"} <= set(masked)
    assert not any(line.strip() in "{}" for each in masked for line in each.split("%0A"))


def test_the_examples_time_out_by_job_so_that_the_clean_up_still_runs():
    for path in WORKFLOWS.glob("*.yml"):
        for each in yaml.safe_load(path.read_text())["jobs"].values():
            assert not any("timeout-minutes" in step for step in each["steps"]), path
