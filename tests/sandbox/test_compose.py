import hashlib
import json

import pytest

from fairtrial.sandbox import compose_rules
from tests.sandbox.support import (
    PYTHON,
    answer,
    by_task,
    commit,
    docker_config,
    harbor_task,
    rewards,
)

GET = "python -c 'import sys,urllib.request as u; print(u.urlopen(sys.argv[1]).read().decode())'"

AWKWARD = 'a "quoted" $HOME, it\'s \\n # and\na second line\\'
OVERLAY = """
services:
  main:
    build: {context: "${CONTEXT_DIR}"}
    image: ${MAIN_IMAGE_NAME}
    environment: [HOME_SEEN=$HOME, "ALLOWED=${ALLOWED}", UNLISTED, PRICE=$$5, "OWN=$OWN"]
    volumes: ["${HOST_VERIFIER_LOGS_PATH}:${ENV_VERIFIER_LOGS_PATH}", "./site:/shared"]
    depends_on: {web: {condition: service_healthy}}
    deploy: {resources: {limits: {cpus: "${CPUS}", memory: "${MEMORY}"}}}
  web:
    container_name: shop
    build: {context: web, args: {WORD: built}}
    command: sh -c 'cat /word /etc/motto /note > /site/all; exec python -m http.server -d /site 80'
    ports: ["8099:80"]
    volumes: ["./site:/site", "./motto:/etc/motto:ro"]
    configs: [note]
    healthcheck: {test: "bash -c ': </dev/tcp/127.0.0.1/80'", interval: 200ms, retries: 300}
configs:
  note: {content: inline}
"""
FILES = {
    "environment/docker-compose.yaml": OVERLAY,
    "environment/web/Dockerfile": f"FROM {PYTHON}\nARG WORD\nRUN echo $WORD > /word\n",
    "environment/site/page": "from the task",
    "environment/.env": "OWN=dotenv\n",
    "environment/motto": "mounted\n",
}


@pytest.mark.docker
def test_side_services_serve_the_agent_and_the_tests(job):
    script = f"""{GET} http://web/page; {GET} http://shop/all; echo mine > /shared/new
        echo "[$HOME_SEEN|$UNLISTED|$PRICE|$OWN]"; printf %s "$ALLOWED" | md5sum
        grep NoNewPrivs /proc/self/status; env | tr a-z A-Z"""
    toml = """artifacts = [{source = "/collected", service = "web"}]
        [[verifier.collect]]
        command = "cp /word /collected"
        service = "web"
    """
    test = f"{GET} http://web/new | grep -q mine"
    files = harbor_task("shop", script, test, toml, FILES)
    files |= harbor_task("idle", "true", test, toml, FILES)
    commit(job.repo, ["tasks/*"], files, allow={"env": ["ALLOWED"]}, network="model-only")

    proxies = dict.fromkeys(["httpsProxy", "allProxy"], "http://me:made-up@proxy.invalid")
    settings = docker_config(job.repo.home, proxies={"default": proxies})

    result = job.run(ALLOWED=AWKWARD, UNLISTED="kept-out", **settings)

    assert rewards(result) == {"shop": 1, "idle": 0}, result.output
    said = answer(result, "shop")
    assert "from the task\nbuilt\nmounted\ninline" in said
    assert "[||$5|dotenv]" in said
    assert hashlib.md5(AWKWARD.encode()).hexdigest() in said
    assert "NoNewPrivs:\t1" in said
    assert "MADE-UP" not in said, "Compose hands out the proxies of Docker's config"
    collected = (result.out / by_task(result)["shop"]["dir"]).rglob("collected")
    assert [path.read_text() for path in collected] == ["built\n"]
    assert job.things() == []


@pytest.mark.docker
def test_a_privilege_needs_trust(job):
    overlay = {"services": {"main": {"cap_add": ["NET_RAW"]}}}
    has_it = "(( 0x$(grep CapEff /proc/self/status | cut -f2) >> 13 & 1 ))"
    files = harbor_task("raw", "true", has_it, files={"environment/docker-compose.yaml": overlay})
    commit(job.repo, ["tasks/*"], files)
    refused = job.run()
    commit(job.repo, ["tasks/*"], allow={"compose_privileges": True})

    assert (refused.status, "services.main.cap_add" in refused.output) == (2, True)
    assert rewards(job.run()) == {"raw": 1}


@pytest.mark.docker
def test_a_broken_project_is_an_error_that_names_its_cause(job):
    overlays = {
        "unknown": {"main": {"depends_on": ["absent"]}},
        "failing": {
            "main": {"depends_on": {"once": {"condition": "service_completed_successfully"}}},
            "once": {"image": PYTHON, "command": "false"},
        },
    }
    for name, services in overlays.items():
        overlay = {"environment/docker-compose.yaml": {"services": services}}
        job.repo.write(harbor_task(name, "true", files=overlay))
    commit(job.repo, ["tasks/*"])

    result = job.run()

    assert rewards(result) == {"unknown": None, "failing": None}
    assert "absent" in str(by_task(result)["unknown"])
    assert "once" in str(by_task(result)["failing"])
    assert job.things() == []


@pytest.mark.parametrize(
    "service",
    [
        {"privileged": True},
        {"devices": ["/dev/null"]},
        {"network_mode": "host"},
        {"ipc": "container:other"},
        {"security_opt": ["seccomp=unconfined"]},
        {"volumes": [{"type": "bind", "source": "{root}/../elsewhere", "target": "/x"}]},
        {"volumes": [{"type": "bind", "source": "{root}/link", "target": "/x"}]},
        {"build": {"context": "{root}/.."}},
    ],
    ids=str,
)
def test_the_resolved_config_is_checked_again(service, tmp_path):
    """The loader refuses all of these first, so no command line gets one this far."""
    root = tmp_path / "task"
    root.mkdir()
    (root / "link").symlink_to(tmp_path)
    resolved = json.loads(json.dumps(service).replace("{root}", str(root)))
    own = {"volumes": [{"type": "bind", "source": f"{root}/file", "target": "/x"}]}

    refused = compose_rules.refused({"services": {"main": own, "side": resolved}}, root)

    assert list(refused) == [f"services.side.{key}" for key in service]
