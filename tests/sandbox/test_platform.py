"""Registries, disks and processors: a failure names its true cause, and is not the task's."""

import json
import os
import shutil
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from fairtrial.sandbox import disk, logins
from fairtrial.sandbox.base import BoxSpec, BuildError, Command, ImageSpec, Network, Tool
from fairtrial.sandbox.docker import DockerSandbox
from fairtrial.sandbox.engine import Engine
from fairtrial.sandbox.registries import explained
from tests.sandbox.registry import AUTH, registry
from tests.sandbox.support import DEBIAN, by_task, commit, rewards, task, wait_for
from tests.support import command_line


def docker_wrapper(folder, script):
    """A PATH whose `docker` is this script, in which $DOCKER is the real one."""
    (folder / "bin").mkdir()
    (folder / "bin/docker").write_text(f"#!/bin/bash\nDOCKER={shutil.which('docker')}\n{script}\n")
    (folder / "bin/docker").chmod(0o755)
    return f"{folder / 'bin'}:{os.environ['PATH']}"


def errors(result):
    return {name: trial["error"] for name, trial in by_task(result).items() if trial["error"]}


@pytest.mark.docker
def test_a_registrys_failure_is_tried_again_and_named(job, tmp_path):
    failures = tmp_path / "failures"
    failures.touch()
    path = docker_wrapper(tmp_path, f'$DOCKER "$@" || {{ echo "$*" >>{failures}; exit 1; }}')
    with registry() as public, registry(private=True) as private, ThreadPoolExecutor() as pool:
        public.failing = {"blip": 502, "busy": 429, "down": 502, "limited": 429, "absent": 404}
        images = {name: f"{public.host}/{name}" for name in public.failing}
        images["private"] = f"{private.host}/private"
        built = task("down", "true", dockerfile="image/Dockerfile")
        tasks = [task(name, "true", image=images[name]) for name in images if name != "down"]
        commit(job.repo, [*tasks, built], {"image/Dockerfile": f"FROM {images['down']}\n"})

        running = pool.submit(job.run, "--jobs", "6", PATH=path)
        passing = {"blip", "busy"}
        while passing:
            # Podman itself tries a 429 again for two minutes.
            failed = wait_for(lambda: {n for n in passing if n in failures.read_text()}, 300)
            for name in failed:
                del public.failing[name]
                passing.remove(name)
        found = errors(running.result())

    assert public.served == {"blip", "busy"}
    for name, words, remedy in [
        ("down", "failed to serve", "Wait"),
        ("limited", "is limiting anonymous pulls", "docker login"),
        ("private", "private or misspelt", "docker login"),
    ]:
        assert found[name]["cause"] == "engine"
        assert f"The registry {images[name].partition('/')[0]} " in found[name]["detail"]
        assert words in found[name]["detail"]
        assert remedy in found[name]["remedy"]
    assert found["absent"]["cause"] == "build"
    tries = {name: failures.read_text().count(image) for name, image in images.items()}
    assert (tries["down"], tries["limited"], tries["private"], tries["absent"]) == (4, 4, 1, 1)


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({"auths": {"https://index.docker.io/v1/": {"auth": AUTH}}}, ["docker.io"]),
        (
            {"auths": {"a.example": {}, "b.example:5000": {"identitytoken": "t"}}},
            ["b.example:5000"],
        ),
        ({"auths": {"a.example": {}}, "credsStore": "desktop"}, ["a.example"]),
        ({"credHelpers": {"a.example": "cloud"}}, ["a.example"]),
        ({"auths": ["a.example"]}, []),
        ("not a config", []),
    ],
)
def test_logins_are_listed_by_registry(tmp_path, config, expected):
    (tmp_path / "config.json").write_text("\ufeff" + json.dumps(config))

    assert logins.logins({"DOCKER_CONFIG": str(tmp_path)}) == expected


@pytest.mark.docker
def test_a_build_is_stopped_before_the_disk_is_full(job):
    if (free := disk.free_bytes(Engine(os.environ))) is None:
        pytest.skip("needs an engine on this machine")
    hungry = f"fallocate -l 2G /{uuid.uuid4().hex}; sleep 500"
    commit(job.repo, [task("hungry", "true", setup=hungry)])

    def failure(reserve):
        return errors(job.run(FAIRTRIAL_DISK_RESERVE_MB=str(reserve >> 20)))["hungry"]

    for found in (failure(free - (1 << 30)), failure(2 * free)):
        assert (found["cause"], found["remedy_name"]) == ("engine", "MORE_DISK")
        assert "disk is too full to make the task's workspace" in found["detail"]
    refused = job.run(FAIRTRIAL_DISK_RESERVE_MB="2GB")
    assert (refused.status, "whole number of MB" in refused.output) == (2, True)


@pytest.fixture
def relabelled(job):
    """Makes images that claim another processor, out of a container's files."""
    made = []

    def make(platform, archive):
        made.append(name := f"fairtrial-test:{uuid.uuid4().hex}")
        query = {"fromSrc": "-", "repo": name, "platform": platform}
        Engine(os.environ).request("POST", "/images/create", params=query, data=archive)
        return name

    yield make
    for name in made:
        job.api.remove_image(name)


@pytest.mark.docker
def test_an_agent_is_installed_for_its_images_processor(job, relabelled, tmp_path):
    """Only one processor's Node can be counted on here, so the wrapper builds with that."""
    if Engine(os.environ).platform != "linux/amd64":
        pytest.skip("needs an amd64 engine, which runs an image that claims to be 386")
    container = job.api.create_container(DEBIAN, "true")
    name = relabelled("linux/386", b"".join(job.api.export(container)))
    job.api.remove_container(container)
    commit(job.repo, [task("foreign", "true", image=name, setup="true")])
    assert rewards(job.run()) == {"foreign": 1}

    log = tmp_path / "builds"
    path = docker_wrapper(tmp_path, f'echo "$*" >>{log}; exec $DOCKER "${{@/\\/386//amd64}}"')
    tool = Tool("test", uuid.uuid4().hex, f'touch "$PREFIX/program" # {uuid.uuid4()}')
    volumes = []
    with closing(
        DockerSandbox(command_line.environment(tmp_path, **job.env, PATH=path))
    ) as sandbox:
        for image in (name, DEBIAN):
            spec = BoxSpec(sandbox.image(ImageSpec(image)), 600, (tool,), Network("none"))
            with sandbox.open(spec) as box:
                assert not box.run(Command(["ls", f"{box.tool_path(tool)}/program"], 60)).status
                mounted = (one["Mounts"] for one in job.containers(running=True))
                volumes += {mount["Name"] for each in mounted for mount in each} - {*volumes}
    for volume in job.api.volumes({"name": tool.version})["Volumes"]:
        job.api.remove_volume(volume["Name"])

    assert ["-386-" in volume for volume in volumes] == [True, False]
    assert ["=linux/386" in line for line in log.read_text().splitlines()] == [True, False]


@pytest.mark.docker
def test_an_image_that_the_engine_cannot_run_is_not_the_tasks_fault(job, relabelled):
    commit(job.repo, [task("foreign", "true", image=relabelled("linux/s390x", bytes(1024)))])

    checked = job.repo.fairtrial("check", env=job.env)

    assert checked.status == 3
    assert "is for linux/s390x" in checked.output and "QEMU" in checked.output


def test_a_request_that_containerd_could_not_make_is_not_the_tasks_fault():
    failure = BuildError("Making the image failed.")
    failure.output = 'failed to do request: Head "https://r.test/v2/a/manifests/1": tls: bad record'
    error = explained(failure, "r.test/a", {})
    assert "The registry r.test could not be reached" in error.cause
