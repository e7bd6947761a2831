"""The real CLIs on each cloud, with what that cloud's login action leaves in a job."""

import json
import re

import pytest

from tests.agents import accounts
from tests.agents.token_services import PRINCIPALS, TokenServices
from tests.support import suites
from tests.support.model import ScriptedModel

pytestmark = pytest.mark.docker

SONNET = "claude-sonnet-4-6"
PROFILE = "arn:aws:bedrock:eu-west-1:123456789012:application-inference-profile/a1b2c3"
AWS = {
    "AWS_ACCESS_KEY_ID": "ASIAMADEUPKEYID",
    "AWS_SECRET_ACCESS_KEY": "made-up/aws+secret",
    "AWS_SESSION_TOKEN": "made-up-aws-session",
    "AWS_REGION": "eu-west-1",
}
# Whatever happens, no cloud's SDK may look for an instance's identity.
NO_METADATA = {"AWS_EC2_METADATA_DISABLED": "true", "METADATA_SERVER_DETECTION": "none"}
# In upper case, which redaction would not recognise.
LOOK_AROUND = (
    'grep -rhsa "" /proc/[0-9]*/environ ~/.claude/*.json ~/.codex/*.toml gha-creds*'
    " | tr a-z A-Z | grep -qaE 'MADE-?UP' || touch done"
)


def claude(cloud, url, model=SONNET, **env):
    switch = {f"CLAUDE_CODE_USE_{cloud}": "1"}
    return {"agent": "claude", "model": model, "base_url": url, "env": NO_METADATA | switch | env}


def calls(requests, name):
    """Without the one-token requests by which Claude Code sees which models Bedrock offers."""
    own = [each for each in requests if each.usage and each.path.startswith(f"/{name}/")]
    return [each for each in own if each.body.get("max_tokens") != 1]


def test_each_cloud_is_reached_and_no_credential_enters_the_trial(repo, network):
    work = [{"shell": LOOK_AROUND}, {"text": "Done."}]
    as_sonnet = [{**reply, "model": SONNET} for reply in work]
    script = [
        {"model": "gpt-5.5", "replies": work},
        {"model": "slow", "replies": [{"shell": "sleep 2.5", "model": SONNET}, *as_sonnet]},
        {"replies": as_sonnet},
    ]
    with ScriptedModel(network, script) as model, TokenServices() as services:
        services.seconds = 2
        url = model.url
        keys = {name: f"${{{name}}}" for name in AWS if name != "AWS_REGION"}
        azure = {"AZURE_OPENAI_ENDPOINT": f"{url}/azure/openai/?api-version=2025-04-01"}
        variants = {
            "bedrock": claude("BEDROCK", f"{url}/bedrock", PROFILE, **keys),
            "vertex": claude("VERTEX", f"{url}/vertex/v1", CLOUD_ML_REGION="europe-west1"),
            "foundry": claude("FOUNDRY", f"{url}/foundry", "slow"),
            "azure": {"agent": "codex", "model": "gpt-5.5", "env": azure},
            "federated": {"agent": "claude", "model": SONNET, "base_url": f"{url}/federated?a=1"},
        }
        elsewhere = {"ANTHROPIC_BASE_URL": f"{url}/astray", "ANTHROPIC_API_KEY": "stray-key"}
        settings = {"env": elsewhere, "apiKeyHelper": "echo stray-key"}
        astray = f'name = "x"\nbase_url = "{url}/astray"\n'
        repo.commit(
            {
                "fairtrial.yml": suites.config(sandbox="docker", network=network.name, **variants),
                ".claude/settings.json": json.dumps(settings),
                ".codex/config.toml": f'model_provider = "x"\n[model_providers.x]\n{astray}',
            }
        )
        (login := repo.path / "gha-creds-1a2b.json").write_text(json.dumps(services.google_file))
        env = {
            **AWS,
            **services.job,
            "GOOGLE_APPLICATION_CREDENTIALS": str(login),
            "GOOGLE_CLOUD_PROJECT": "our-project",
            "FAIRTRIAL_JOB_AZURE_PRINCIPALS_JSON": PRINCIPALS,
            "ANTHROPIC_AUTH_TOKEN": "sk-ant-oat01-made-up-federated",
            "CLAUDE_CODE_OAUTH_TOKEN": accounts.CLAUDE_TOKEN,
        }
        result = repo.run("--yes", env=env)
        requests = model.requests()

    trials = suites.by_variant(result)
    assert {
        name: each["error"] or each["reward"] for name, each in trials.items()
    } == dict.fromkeys(variants, 1)
    for name, trial in trials.items():
        sent = model.usage(calls(requests, name))
        assert {key: trial["usage"][key] for key in sent} == sent
        assert (trial["billing"], trial["usage"]["cost_usd"] > 0) == ("api", True), name
    assert not calls(requests, "astray") and "stray-key" not in str([r.headers for r in requests])
    assert "Trials do not follow ANTHROPIC_BASE_URL or apiKeyHelper" in result.output

    bedrock, vertex, foundry, azure, federated = (calls(requests, name) for name in variants)
    signature = (
        r"AWS4-HMAC-SHA256 Credential=ASIAMADEUPKEYID/\d{8}/eu-west-1/bedrock/aws4_request, "
    )
    assert re.match(signature, bedrock[0].headers["authorization"])
    assert bedrock[0].headers["x-amz-security-token"] == AWS["AWS_SESSION_TOKEN"]
    assert vertex[0].path.startswith("/vertex/v1/projects/our-project/locations/europe-west1/")
    assert vertex[0].headers["authorization"] == "Bearer made-up-impersonated-1"
    first, last = (foundry[index].headers["authorization"] for index in (0, -1))
    assert first != last and last.startswith("Bearer made-up-entra-"), "renewed within the trial"
    assert azure[0].path == "/azure/openai/responses?api-version=2025-04-01"
    assert azure[0].headers["authorization"].startswith("Bearer made-up-entra-")
    assert federated[0].path == "/federated/v1/messages?beta=true&a=1"
    assert federated[0].headers["authorization"] == "Bearer sk-ant-oat01-made-up-federated"
    assert "oauth-2025-04-20" in federated[0].headers["anthropic-beta"]
    written = b"".join(path.read_bytes() for path in result.out.rglob("*") if path.is_file())
    assert b"made-up" not in written + result.output.encode()
