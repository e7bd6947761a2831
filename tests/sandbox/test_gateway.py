"""Keys stay in the gateway, and a restricted trial reaches only what is listed."""

import json
import os
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairtrial.errors import ServiceError
from fairtrial.sandbox.base import BoxSpec, Command, ImageSpec, Network
from fairtrial.sandbox.docker import DockerSandbox
from fairtrial.sandbox.gateway_program import without
from tests.sandbox.support import PYTHON, answer, commit, harbor_task, rewards, task, wait_for
from tests.support.model import ScriptedModel

KEY = "sk-ant-api03-made-up-for-the-gateway"
UPSTREAM = Path(__file__).with_name("upstream.py")

REACH = """
import http.client, os, socket, sys, urllib.parse, urllib.request
def plain(host): urllib.request.urlopen(f"http://{host}/", timeout=20).read()
def direct(host): socket.create_connection((host, 80), 2)
def tunnel(host):
    client = http.client.HTTPConnection(urllib.parse.urlsplit(os.environ["https_proxy"]).netloc)
    client.set_tunnel(host, 80); client.request("GET", "/"); client.getresponse().read()
for way, host in (word.split("=") for word in sys.argv[1:]):
    try: globals()[way](host); print(f"{way}={host}")
    except OSError: pass
"""
CLIENT = """
import http.client, json, sys, urllib.parse
url, placeholder = urllib.parse.urlsplit(sys.argv[1]), sys.argv[2]
def call(path, headers={"x-api-key": placeholder}, body=None):
    client = http.client.HTTPConnection(url.netloc, timeout=60)
    client.request("POST", url.path + path, body, headers)
    return client.getresponse()
events = call("/events"); first = events.readline(); call("/arrived").read()
google, bearer = {"x-goog-api-key": placeholder}, {"Authorization": f"Bearer {placeholder}"}
print(json.dumps({
    "events": (first + events.read()).decode(),
    "google": json.load(call("/a?alt=sse", google, iter([b"in ", b"parts"]))),
    "bearer": json.load(call("/b", {**bearer, "Host": "unlisted.test"})),
    "moved": call("/moved").status,
    "unknown": call("/c", {"x-api-key": sys.argv[3]}).status,
    "refused": [call("/d", {"x-api-key": other}).read().decode() for other in sys.argv[4:]],
}))
"""


class Server:
    def __init__(self, network, name):
        self._container = network.serve(name, [UPSTREAM], ["python", UPSTREAM.name, name], 80)
        self._container.reload()
        self.address = self._container.attrs["NetworkSettings"]["Networks"][network.name][
            "IPAddress"
        ]

    def certificate(self):
        return self._container.exec_run(["cat", "cert.pem"]).output

    def seen(self):
        script = (
            "import urllib.request as u; print(u.urlopen('http://127.0.0.1/seen').read().decode())"
        )
        return json.loads(self._container.exec_run(["python", "-c", script]).output)


@pytest.fixture(scope="module")
def servers(network):
    return Server(network, "api.listed.test"), Server(network, "unlisted.test")


def reach(*attempts):
    """A command that prints the attempts that get through."""
    return f"python /reach.py {' '.join(attempts)}"


def reaching_task(name, script, test="true", **settings):
    dockerfile = f"FROM {PYTHON}\nCOPY reach.py /\nWORKDIR /app\n"
    files = {"environment/reach.py": REACH, "environment/Dockerfile": dockerfile}
    toml = "".join(
        f'[{table}]\nnetwork_mode = "{"allowlist" if hosts else "no-network"}"\n'
        + (f"allowed_hosts = {json.dumps(hosts)}\n" if hosts else "")
        for table, hosts in settings.items()
    )
    return harbor_task(name, script, test, toml, files)


@pytest.mark.docker
def test_an_agent_works_with_a_placeholder_and_no_container_shows_the_key(job, network):
    look = "cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline | tr '\\0' ' ' > /seen; touch /ready"
    wait = "until [ -f /go ]; do sleep 0.1; done; touch fixed"
    replies = [{"shell": f"{look}; {wait}"}, {"text": "Done."}]
    with ScriptedModel(network, [{"replies": replies}]) as model:
        variants = {"claude": {"agent": "claude", "base_url": model.url}}
        tasks = [task("fix", "Fix it.", "test -f fixed")]
        commit(job.repo, tasks, variants=variants, network="model-only", budget={"usd": 5})
        with job.started(ANTHROPIC_API_KEY=KEY, FAIRTRIAL_RUNNER_NETWORK=network.name) as run:
            [box] = wait_for(lambda: job.boxes_with("/ready"), 500)
            described = [job.api.inspect_container(one) for one in job.containers(running=True)]
            seen = job.sh(box, "cat /seen; touch /go")
            result = run.finish()
        sent = {request.headers["x-api-key"] for request in model.requests() if request.body}

    assert (rewards(result), sent) == ({"fix": 1}, {KEY})
    assert "ANTHROPIC_API_KEY=fairtrial-" in seen and KEY not in seen
    assert len(described) == 2 and KEY not in json.dumps(described)
    assert job.things() == []


@pytest.mark.docker
def test_the_gateway_sends_a_key_only_to_its_upstream(job, network, servers, tmp_path):
    """No agent CLI makes these requests, so this asks the sandbox itself."""
    listed, unlisted = servers
    way, output = Network(network.name), bytearray()
    (bundle := tmp_path / "bundle.pem").write_bytes(listed.certificate())
    environ = {**os.environ, **job.env, "REQUESTS_CA_BUNDLE": "", "SSL_CERT_FILE": str(bundle)}
    with closing(DockerSandbox(environ)) as sandbox:
        route = sandbox.hold_key("https://api.listed.test/v1", KEY, way)
        argv = ["python", "-c", CLIENT, route.url, route.placeholder, f"fairtrial-{'0' * 40}"]
        for untrusted in ("unlisted.test", listed.address):
            argv.append(sandbox.hold_key(f"https://{untrusted}", "another-key", way).placeholder)
        spec = BoxSpec(
            sandbox.image(ImageSpec(PYTHON)), 600, network=Network("none"), routes=(route,)
        )
        with sandbox.open(spec) as box:
            box.run(Command(argv, 120, stdout=output.extend, stderr=output.extend))
            [gateway] = [one for one in job.containers() if "-gateway-" in one["Names"][0]]
            job.api.kill(gateway)
            with pytest.raises(ServiceError, match="gateway"):
                box.run(Command(["sleep", "0.5"], 60))
        with sandbox.open(spec) as box:
            assert box.run(Command(argv, 120)).status == 0

    got = json.loads(output)
    sent = {request["path"]: request for request in listed.seen()}
    assert got["events"] == "data: first\n\ndata: in time\n\n"
    assert sent["/v1/a?alt=sse"]["headers"]["x-goog-api-key"] == KEY
    assert sent["/v1/a?alt=sse"]["body"] == "in parts"
    assert sent["/v1/b"]["headers"]["authorization"] == f"Bearer {KEY}"
    assert got["google"]["x-goog-api-key"] == route.placeholder and KEY.encode() not in output
    assert (got["moved"], got["unknown"], "/v1/c" in sent) == (307, 401, False)
    assert "self-signed" in got["refused"][0] and "mismatch" in got["refused"][1]
    assert "/v1/d" not in sent
    assert not [request for request in unlisted.seen() if request["path"] != "/"]


@pytest.mark.docker
def test_a_trial_reaches_only_its_hosts_in_each_phase(job, network, servers):
    listed, unlisted = servers
    names = ["plain=api.listed.test", "tunnel=api.listed.test"]
    addresses = [f"plain={listed.address}"]
    others = ["plain=unlisted.test", f"plain={unlisted.address}", f"direct={unlisted.address}"]
    everything = reach(*names, *addresses, *others)
    anything = f'[ -n "$({reach(others[0], others[2])})" ]'
    files = {
        **reaching_task("public", reach(*others), f"! {anything}", verifier=[]),
        **reaching_task("named", everything, anything, agent=["*.listed.test"]),
        **reaching_task(
            "ranged", everything, f"! {anything}", environment=[f"{listed.address}/32"]
        ),
        **reaching_task("closed", reach(names[0], others[2]), environment=[]),
    }
    commit(job.repo, ["tasks/*"], files, network=network.name)

    result = job.run()

    assert set(rewards(result).values()) == {1}, result.output
    assert {name: answer(result, name).split() for name in rewards(result)} == {
        "public": others,
        "named": names,
        "ranged": names + addresses,
        "closed": [],
    }


@pytest.mark.docker
def test_restricted_trials_cannot_reach_each_other(job, network, servers):
    script = """python -m http.server 80 &
        until bash -c ': </dev/tcp/127.0.0.1/80'; do sleep 0.1; done
        touch /ready; until [ -f /go ]; do sleep 0.1; done"""
    commit(
        job.repo,
        ["tasks/*"],
        reaching_task("serves", script, environment=["0.0.0.0/0"]),
        network=network.name,
    )

    with job.started("--attempts", "2", "--jobs", "2") as run:
        wait_for(lambda: len(job.boxes_with("/ready")) == 2)
        one, two = boxes = job.boxes_with("/ready")
        [joined] = job.api.inspect_container(two)["NetworkSettings"]["Networks"].values()
        attempts = [f"direct={joined['IPAddress']}", f"plain={joined['IPAddress']}"]
        # With -s, a process that ends before its file is read adds nothing to the output.
        proxy = "export $(grep -hsz ^http_proxy= /proc/[0-9]*/environ | tr '\\0' '\\n' | sed -n 1p)"
        control = f"plain={servers[0].address}"
        reached = [
            job.sh(box, f"{proxy}; {reach(*attempts, control)}").split() for box in (one, two)
        ]
        for box in boxes:
            job.sh(box, "touch /go")
        run.finish()

    assert reached == [[control], [attempts[0], control]]


@given(st.lists(st.text("abx", max_size=6).map(str.encode)))
def test_a_key_is_taken_out_of_a_reply_however_it_is_split(chunks):
    assert b"".join(without(b"aba", b"#", iter(chunks))) == b"".join(chunks).replace(b"aba", b"#")
