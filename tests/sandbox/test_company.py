"""A company's network: Squid is the only way out, wants a login and opens every TLS connection."""

import json
import os
import subprocess
import uuid
from contextlib import closing
from types import SimpleNamespace

import pytest

from fairtrial.sandbox import npm_settings, trusting
from fairtrial.sandbox.base import BoxSpec, Command, ImageSpec, Network, Tool
from fairtrial.sandbox.docker import DockerSandbox
from fairtrial.sandbox.engine import Engine
from tests.sandbox.support import PYTHON, by_task, commit, docker_config, harbor_task, rewards, task
from tests.sandbox.test_gateway import KEY, Server
from tests.support import command_line, engine, suites

IMAGE = "fairtrial-test:squid"
DOCKERFILE = """FROM debian:trixie-slim
RUN apt-get update && apt-get install -y --no-install-recommends squid-openssl openssl
"""
HOST, PASSWORD, NPM_TOKEN = "outside.test", "made-up-p@ssword", "made-up-npm-token"
BUMP = "ssl-bump tls-cert=/srv/ca.pem tls-key=/srv/key.pem generate-host-certificates=on"
SQUID = f"""
http_port 3128 {BUMP}
http_port 3129 {BUMP}
sslcrtd_program /usr/lib/squid/security_file_certgen
auth_param basic program /usr/lib/squid/basic_ncsa_auth /srv/users
acl ours dstdomain -n {HOST}
acl free localport 3129
acl known proxy_auth REQUIRED
http_access deny !ours
http_access allow free
http_access allow known
ssl_bump bump all
sslproxy_cert_error allow all
sslproxy_cert_sign signTrusted all
pinger_enable off
max_filedescriptors 1024
cache deny all
"""
START = f"""
openssl req -x509 -nodes -newkey rsa:2048 -subj /CN=Company -keyout key.pem -out ca.pem
echo "someone:$(openssl passwd -apr1 {PASSWORD})" >users
chmod a+r *
exec squid -N -f squid.conf
"""
# Python refuses by default what Squid's certificates lack, though pip and curl do not.
FETCH = (
    "python -c 'import ssl, sys, urllib.request as u; "
    "trust = ssl.create_default_context(); trust.verify_flags = 0; "
    """u.urlopen(u.Request(sys.argv[1], headers={"x-api-key": sys.argv[-1]}), context=trust)'"""
)


@pytest.fixture(scope="module")
def company(network, tmp_path_factory):
    building = os.environ.get("FAIRTRIAL_BUILD_NETWORK", "default")
    build = ["docker", "build", "--quiet", f"--network={building}", "--tag", IMAGE, "-"]
    subprocess.run(build, input=DOCKERFILE, text=True, check=True)
    folder, outside = tmp_path_factory.mktemp("company"), engine.InternalNetwork()
    (folder / "squid.conf").write_text(SQUID)
    server = Server(outside, HOST)
    squid = outside.serve("proxy", [folder / "squid.conf"], ["sh", "-ec", START], 3128, IMAGE)
    api = engine.client().api
    api.connect_container_to_network(squid.id, network.name, aliases=["proxy"])
    api.connect_container_to_network(squid.id, "bridge")
    (folder / "ca.pem").write_bytes(
        squid.exec_run(["cat", "ca.pem"]).output.replace(b"\n", b"\r\n")
    )
    joined = api.inspect_container(squid.id)["NetworkSettings"]["Networks"]
    bridged = (joined.get("bridge") or joined["podman"])["IPAddress"]
    host, building = "proxy", network.name
    if Engine(os.environ).is_podman:  # Its builds join no network, so they know no name on one.
        host, building = joined[network.name]["IPAddress"], "host"
    env = {
        "HTTPS_PROXY": f"http://someone:{PASSWORD.replace('@', '%40')}@{host}:3128",
        "SSL_CERT_FILE": str(folder / "ca.pem"),
        "FAIRTRIAL_BUILD_NETWORK": building,
        "FAIRTRIAL_RUNNER_NETWORK": network.name,
    }
    yield SimpleNamespace(env=env, host=host, seen=server.seen, free_proxy=f"http://{bridged}:3129")
    outside.remove()


def fetch(path):
    return f"{FETCH} https://{HOST}/{path}"


def paths(company):
    return {request["path"] for request in company.seen()}


@pytest.mark.docker
def test_builds_and_restricted_trials_get_out_and_never_hold_the_password(job, company, network):
    dockerfile = f"\ufeffFROM {PYTHON} AS one\r\nRUN {fetch('build')}\r\nWORKDIR /app\r\n"
    allowlist = f'[environment]\nnetwork_mode = "allowlist"\nallowed_hosts = ["{HOST}"]\n'
    script = f"{fetch('trial')} && ! env | grep ssword && touch done"
    files = harbor_task("built", script, "test -f done", allowlist, {})
    files["tasks/built/environment/Dockerfile"] = dockerfile
    inline = task("set-up", "true", image=PYTHON, setup=fetch("setup"))
    commit(job.repo, ["tasks/*", inline], files, network=network.name)

    result = job.run(**company.env)

    assert rewards(result) == {"built": 1, "set-up": 1}, result.output
    assert {"/build", "/setup", "/trial"} <= paths(company)


@pytest.mark.docker
def test_an_open_trial_gets_a_proxy_only_if_it_has_no_password(job, company):
    commit(job.repo, [task("open", "true", f"env; {fetch('open')}", image=PYTHON)])
    assert rewards(job.run(**company.env | {"HTTPS_PROXY": company.free_proxy})) == {"open": 1}

    commit(job.repo, [task("open", "true", "! env | grep -i proxy", image=PYTHON)])
    assert rewards(job.run(**company.env)) == {"open": 1}


@pytest.mark.docker
@pytest.mark.parametrize("lacking", ["authority", "login"])
def test_a_build_that_the_network_stops_is_not_the_tasks_fault(job, company, lacking):
    mark = uuid.uuid4().hex
    commit(job.repo, [task("set-up", "true", image=PYTHON, setup=f"true\n{fetch(mark)}")])
    wrong = {
        "authority": {"SSL_CERT_FILE": ""},
        "login": {"HTTPS_PROXY": f"http://{company.host}:3128"},
    }

    error = by_task(job.run(**company.env | wrong[lacking]))["set-up"]["error"]

    assert (error["cause"], error["remedy_name"]) == ("engine", "CHECK_PROXY"), error
    assert mark not in str(job.api.containers(all=True)), "The failed step's container is left"


@pytest.mark.docker
def test_nor_is_a_proxy_that_does_not_answer(job, company):
    apt = (
        f"rm /etc/apt/sources.list.d/* -f; echo 'deb http://{HOST}/ ./' >/etc/apt/sources.list\n"
        "apt-get update --error-on=any -o Acquire::Retries=0"
    )
    npm = f"npm ping --fetch-retries=0 --registry=https://{HOST}/"
    pip = f"pip download --retries=1 --index-url=https://{HOST}/ ours"
    tasks = [
        task("apt", "true", setup=apt),
        task("npm", "true", image="node:22-slim", setup=npm),
        task("pip", "true", image=PYTHON, setup=pip),
        task("own", "true", setup="echo Failed to connect to database:5432; false"),
    ]
    commit(job.repo, tasks)
    closed = dict.fromkeys(["HTTP_PROXY", "HTTPS_PROXY"], f"http://{company.host}:3130")

    trials = by_task(job.run("--jobs", "4", **company.env | closed))

    causes = {name: trial["error"]["cause"] for name, trial in trials.items()}
    assert causes == {"apt": "engine", "npm": "engine", "pip": "engine", "own": "build"}, trials
    assert trials["apt"]["error"]["remedy_name"] == "CHECK_PROXY"


@pytest.mark.docker
def test_an_install_uses_the_private_registry_and_the_gateway_the_proxy(job, company, network):
    (job.repo.home / ".npmrc").write_text(
        f"registry=https://{HOST}/npm/\n//{HOST}/npm/:_authToken=${{OURS}}\n"
    )
    name = uuid.uuid4().hex
    tool = Tool("test", name, f'npm ping; echo {name} >"$PREFIX/program"')
    environ = command_line.environment(job.repo.home, **job.env, **company.env, OURS=NPM_TOKEN)
    with closing(DockerSandbox(environ)) as sandbox:
        route = sandbox.hold_key(f"https://{HOST}/v1", KEY, Network(network.name))
        spec = BoxSpec(
            sandbox.image(ImageSpec(PYTHON)), 600, (tool,), Network("none"), routes=(route,)
        )
        with sandbox.open(spec) as box:
            script = (
                f"cat {box.tool_path(tool)}/program && {FETCH} {route.url}/m {route.placeholder}"
            )
            status = box.run(Command(["sh", "-c", script], 60)).status
    for volume in job.api.volumes({"name": name})["Volumes"]:
        job.api.remove_volume(volume["Name"], force=True)

    sent = {each["path"].partition("?")[0]: each["headers"] for each in company.seen()}
    assert (status, sent["/v1/m"]["x-api-key"]) == (0, KEY)
    assert sent["/npm/-/ping"]["authorization"] == f"Bearer {NPM_TOKEN}"
    assert "proxy-authorization" not in sent["/v1/m"]


@pytest.mark.docker
@pytest.mark.parametrize("source", ["variable", "Docker's config"])
def test_a_proxys_password_is_in_no_log_and_no_image_of_a_build(job, source):
    proxy, mark = "http://me:made-up-password@proxy.invalid", uuid.uuid4().hex
    env = {"HTTPS_PROXY": proxy}
    if source != "variable":
        env = docker_config(job.repo.home, proxies={"default": {"httpsProxy": proxy}})
    works = task("works", "env", setup=f'test "$HTTPS_PROXY" # {mark}')
    commit(job.repo, [works, task("fails", "true", setup='echo "$HTTPS_PROXY"; false')])

    result = job.run(**env)

    written = b"".join(path.read_bytes() for path in result.out.rglob("*") if path.is_file())
    assert rewards(result) == {"works": 1, "fails": None}, result.output
    assert "@proxy.invalid" in by_task(result)["fails"]["error"]["detail"]
    assert "made-up" not in result.output and b"made-up" not in written
    trial = json.loads(result.file(by_task(result)["works"], "config.json"))
    history = str(job.api.history(trial["image"]))
    assert mark in history and "made-up" not in history


def test_the_local_sandbox_keeps_a_proxys_password_out_of_its_records(repo):
    repo.commit({"fairtrial.yml": suites.config(ours=suites.agent("env | tee done"))})
    proxies = {
        name: f"http://me:made-up-{name}@proxy.invalid" for name in ("HTTP_PROXY", "http_proxy")
    }

    result = repo.run(env=proxies)

    written = b"".join(path.read_bytes() for path in result.out.rglob("*") if path.is_file())
    assert b"@proxy.invalid" in written and b"made-up" not in written


def test_only_private_registries_and_their_logins_are_taken_from_npmrc():
    text = """\ufeff@ours:registry = "https://npm.example.com/"\r
        //npm.example.com/:_authToken=${NODE_AUTH_TOKEN}\r
        ; registry=https://old.example.com/
        //elsewhere.example.com/:_authToken=made-up-publishing-token
        registry=http://localhost:4873
        ignore-scripts=false"""
    environ = {npm_settings.JOB_FILE: text, "FAIRTRIAL_JOB_NODE_AUTH_TOKEN": "made-up-token"}

    assert npm_settings.npmrc(environ).split() == [
        "@ours:registry=https://npm.example.com/",
        "//npm.example.com/:_authToken=made-up-token",
    ]


def test_only_whole_names_in_from_lines_are_replaced():
    kept = b"FROM node:22\nFROM --platform=$P node\nRUN echo FROM node\n"

    assert trusting.rebased(b"from node as a\n" + kept, {"node": "1"}) == b"from 1 as a\n" + kept
