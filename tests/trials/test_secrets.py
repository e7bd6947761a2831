import base64
import json
from urllib.parse import quote

import pytest

from tests.support.suites import SANDBOXES, agent, config, task

KEY = "made-up/key+0123456789abcdefghijklmnopqrstuvwxyz-ABCDEFGHIJKLMNOPQRSTUVWXYZ"
FIELD = "made-up-refresh-token-55aa"
GITHUB_TOKEN = "made-up-github-token-91"
LEAKY = """
env; echo "$KEY" >&2
printf %s "$KEY" | head -c 30; sleep 0.2; printf '%s\\n' "$KEY" | tail -c +31
echo "$KEY" >raw.txt; printf %s "$KEY" | base64 | tee wrapped.txt
printf '\\377\\0%s\\0' "$KEY" >binary.bin
echo "$LOGIN" | sed 's/.*"refresh_token": "//; s/".*//' | tee field.txt
touch "named-$(cat field.txt)" done
"""
REPLY = json.dumps({"dimensions": [{"name": "clarity", "score": 5, "reasoning": "Fine."}]})


@pytest.mark.parametrize("sandbox", SANDBOXES)
def test_a_secret_reaches_only_its_agent_and_no_record(repo, sandbox):
    suite = config(
        [task(check="env; cat raw.txt binary.bin; false")],
        sandbox,
        ours=agent(LEAKY, env={"KEY": "${KEY}", "LOGIN": "${LOGIN}"}, artifacts=["*.*", "named-*"]),
        judge=agent(f"cat >&2; echo '{REPLY}'", rubric={"clarity": {"description": "Clear"}}),
    )
    repo.commit({"fairtrial.yml": suite})
    login = json.dumps({"tokens": {"refresh_token": FIELD}})
    env = {"KEY": KEY, "LOGIN": login, "GITHUB_TOKEN": GITHUB_TOKEN, "UNLISTED": "value"}

    result = repo.run(env=env)

    (trial,) = result.trials
    assert trial["score"] == 0.5
    assert "KEY=[redacted]" in result.file(trial, "answer.md")
    assert "UNLISTED" not in result.file(trial, "answer.md")
    assert "KEY=" not in result.file(trial, "check.txt")
    repo.git("apply", result.out / trial["dir"] / "changes.patch")
    paths = [*result.out.rglob("*"), *repo.path.glob("*.*")]
    written = result.output.encode() + b"".join(p.read_bytes() for p in paths if p.is_file())
    written = (written + " ".join(map(str, paths)).encode()).replace(b"\n", b"")
    encoded = base64.b64encode(KEY.encode()).decode()
    for form in (KEY, quote(KEY, safe=""), encoded[:60], encoded[-20:], FIELD, GITHUB_TOKEN):
        assert form.encode() not in written
    assert (repo.path / "binary.bin").read_bytes() == b"\xff\0[redacted]\0"


def test_an_agents_text_cannot_command_the_log(repo):
    noise = "printf '::error::a\\n ##[error]b \\033[2J\\r::add-mask::c' >&2; exit 75"
    repo.commit({"fairtrial.yml": config(retries=0, ours=agent(noise))})

    result = repo.run(env={"GITHUB_ACTIONS": "true"})

    commands = {
        line.strip() for line in result.output.splitlines() if line.strip().startswith("::")
    }
    assert "error]b" in result.output
    assert commands == {"::group::Plan", "::group::Trials", "::endgroup::"}
    assert "##[" not in result.output
    assert "\x1b" not in result.output


@pytest.mark.parametrize("word", ["staging", "output", "message", "provider"])
def test_a_secret_that_is_an_ordinary_word_is_graded_and_then_redacted(repo, word):
    usage = json.dumps({"usage": {"input": 7, "output": 9}})
    script = f"""echo "To $WORD" | tee plan.txt; echo '{usage}' > "$FAIRTRIAL_REPORT" """
    expect = {"require": {kind: [f"To {word}"] for kind in ("answer", "diff", "output")}}
    judge = agent(f"cat > {repo.home}/seen; echo '{REPLY}'", rubric={"clarity": {"max": 10}})
    suite = config(
        [task(check="cat plan.txt", expect=expect)],
        ours=agent(script, env={"WORD": "${WORD}"}),
        judge=judge,
    )
    repo.commit({"fairtrial.yml": suite})

    result = repo.run(env={"WORD": word})

    (trial,) = result.trials
    assert (trial["reward"], trial["usage"]["output"]) == (1, 9)
    assert json.loads(result.file(trial, "trajectory.json"))["steps"][1]["message"] == (
        "To [redacted]\n"
    )
    paths = [*result.out.rglob("*"), repo.home / "seen"]
    written = result.output.encode() + b"".join(p.read_bytes() for p in paths if p.is_file())
    assert f"To {word}".encode() not in written


def test_a_part_of_a_secret_is_redacted_alone(repo):
    secrets = {
        "postgres://app:made%2Fup-1@db:5432/app": "made/up-1",
        "redis://:made@up-2@cache": "made@up-2",
        "https://made-up-3-0123456789@git.test/a.git": "made-up-3-0123456789",
        "https://hooks.test/in?team=a&access_token=made-up-4&v=2": "made-up-4",
        "Bearer made-up-5": "made-up-5",
        "Authorization: token made-up-6": "made-up-6",
        "Basic " + base64.b64encode(b"app:made-up-7").decode(): "made-up-7",
        "Server=db;User Id=app;Password=made-up-8;": "made-up-8",
        "deploy:made-up-9": "made-up-9",
        json.dumps({"url": "amqp://app:made-up-10@queue"}): "made-up-10",
    }
    env = {f"V{number}": secret for number, secret in enumerate(secrets)}
    said = "postgres Bearer hooks.test deploy"
    ours = agent("cat parts.txt", env={name: f"${{{name}}}" for name in env})
    parts = " ".join([*secrets.values(), said])
    repo.commit({"fairtrial.yml": config(ours=ours), "parts.txt": parts})

    result = repo.run(env=env)

    assert result.file(result.trials[0], "answer.md") == "[redacted] " * len(secrets) + said
