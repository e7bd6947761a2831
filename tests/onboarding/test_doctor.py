"""`fairtrial doctor` names each fault with its fix, spends only with consent, and leaks nothing."""

import json
import os

import pytest

from fairtrial.sandbox.health import examine_engine
from tests.agents import accounts
from tests.sandbox.registry import AUTH, PASSWORD, registry
from tests.support.model import ScriptedModel

TASK = {"name": "t", "prompt": "Do it.", "check": "true"}
KEYS = {"ANTHROPIC_API_KEY": "sk-ant-api03-made-up", "BAD_KEY": "sk-ant-api03-made-up-too"}


def lines_of(result):
    """Each check's line without its subject, by subject."""
    rows = [line.split(maxsplit=1) for line in result.stdout.split("\n\n")[0].splitlines()]
    parts = [(state, *rest.split(": ", 1)) for state, rest in rows]
    return {subject: f"{state} {facts}" for state, subject, facts in parts}


def test_one_fault_hides_no_other(repo, tmp_path):
    variants = {
        "keyed": {"agent": "claude", "auth": "api-key"},
        "bare": {"agent": "gemini"},
        "lapsed": {"agent": "codex"},
        "unset": {"agent": "command", "command": "true", "env": {"A": "${ABSENT}"}},
    }
    repo.commit({"fairtrial.yml": {"tasks": [TASK], "variants": variants}})
    env = {**KEYS, "CODEX_AUTH_JSON": accounts.codex_login(-60)}

    result = repo.fairtrial("doctor", env=env | {"DOCKER_HOST": f"unix://{repo.home}/none.sock"})

    found = lines_of(result)
    assert found["engine"].startswith("FAILED There is no Docker engine at unix://~/none.sock")
    assert found["variant keyed"].endswith("API billing from ANTHROPIC_API_KEY.")
    for name, word in {"bare": "GEMINI_API_KEY", "lapsed": "expired", "unset": "ABSENT"}.items():
        assert found[f"variant {name}"].startswith("FAILED")
        assert word in found[f"variant {name}"]
    assert (result.status, result.stdout.splitlines()[-1]) == (3, "4 checks failed.")
    assert "made-up" not in result.output


@pytest.mark.parametrize(
    ("files", "config", "subjects"),
    [({}, "skipped", ["variant claude"]), ({"fairtrial.yml": "tasks: ["}, "FAILED", [])],
)
def test_it_goes_on_without_a_config(repo, files, config, subjects):
    repo.commit(files)
    env = KEYS | {"DOCKER_HOST": f"unix://{repo.home}/none.sock"}
    found = lines_of(repo.fairtrial("doctor", env=env))
    assert found["config"].startswith(config)
    assert list(found) == ["fairtrial", "config", "engine", *subjects]


def test_without_a_config_it_keeps_to_the_named_variants(repo):
    env = KEYS | {"OPENAI_API_KEY": "made-up", "DOCKER_HOST": f"unix://{repo.home}/none.sock"}
    found = lines_of(repo.fairtrial("doctor", "--variant", "codex", "--variant", "gemini", env=env))
    states = {name: line.split()[0] for name, line in found.items() if name.startswith("variant")}
    assert states == {"variant codex": "ok", "variant gemini": "FAILED"}


@pytest.mark.docker
def test_each_agent_and_the_judge_is_called_once_and_only_with_consent(repo, network):
    marks = {"dimensions": [{"name": "reply", "score": 10, "reasoning": "OK"}], "summary": "Fine."}
    script = [
        {"judge": True, "replies": [{"json": marks}]},
        {
            "model": "claude-opus-4-7",
            "replies": [{"status": 401, "message": f"Bad key {KEYS['BAD_KEY']}"}],
        },
        {"replies": [{"text": "OK"}]},
    ]
    with ScriptedModel(network, script) as model:
        claude = {"agent": "claude", "model": "claude-sonnet-4-6", "base_url": model.url}
        variants = {
            "good": claude,
            "twin": claude | {"system_prompt": "Be long.", "strategy": "loop", "iterations": 3},
            "bad": claude | {"model": "claude-opus-4-7", "api_key_env": "BAD_KEY"},
        }
        config = {"network": network.name, "tasks": [TASK], "variants": variants}
        repo.commit({"fairtrial.yml": config | {"judge": claude | {"repeats": 3}}})

        free = repo.fairtrial("doctor", env=KEYS)
        assert (free.status, model.requests()) == (0, []), free.output
        assert "`--yes`" in lines_of(free)["calls"]
        assert {"engine", "disk", "registry", "architecture", "trial"} <= set(lines_of(free))

        paid = repo.fairtrial("doctor", "--yes", env=KEYS)
        assert len([each for each in model.requests() if each.usage]) == 2, paid.output

    found = lines_of(paid)
    for subject in ("call of good", "call of the judge"):
        assert found[subject].startswith("ok claude-sonnet-4-6 answered"), paid.output
    assert found["call of bad"].startswith("FAILED credential")
    assert "call of twin" not in found
    assert (paid.status, "made-up" in paid.output) == (4, False)
    assert not (repo.path / "fairtrial-results").exists()


@pytest.mark.docker
def test_a_registry_that_wants_a_login_is_named(repo):
    with registry(private=True) as private:
        task = TASK | {"image": f"{private.host}/tools:latest"}
        repo.commit({"fairtrial.yml": {"tasks": [task], "variants": {"v": {"agent": "nop"}}}})
        anonymous = repo.fairtrial("doctor")
        (repo.home / "logins").mkdir()
        logins = {"auths": {private.host: {"auth": AUTH}}}
        (repo.home / "logins/config.json").write_text(json.dumps(logins))
        known = repo.fairtrial("doctor", env={"DOCKER_CONFIG": str(repo.home / "logins")})

    assert anonymous.status == 3
    assert "`docker login`" in lines_of(anonymous)["registry"]
    assert lines_of(known)["registry"].startswith(f"ok {private.host}: has a login; pulled")
    assert (known.status, PASSWORD in known.output) == (0, False)


@pytest.mark.docker
def test_a_full_disk_is_named():
    # Only this check: a trial would first remove the engine's idle images.
    checks = examine_engine({**os.environ, "FAIRTRIAL_DISK_RESERVE_MB": "9" * 9}, [])
    disk = next(each for each in checks if each.subject == "disk")
    if disk.state == "skipped":
        assert "cannot be seen" in disk.facts
    else:
        assert (disk.state, "`shards`" in disk.line("action")) == ("FAILED", True)
