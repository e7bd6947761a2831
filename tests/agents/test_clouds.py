"""Logins to the clouds: what is found, what it is traded for, and what a user is told."""

import json
import subprocess
import time
from datetime import UTC, datetime

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from fairtrial.agents.base import Place, Settings
from fairtrial.agents.clouds import variables
from fairtrial.agents.provider_errors import provider_failure
from fairtrial.agents.registry import find
from fairtrial.errors import CredentialError, FairtrialError, ProviderError
from fairtrial.guards.redaction import SECRETS
from fairtrial.sandbox.gateway_aws import signed_headers
from tests.agents import accounts
from tests.agents.token_services import PRINCIPALS, REQUEST_TOKEN, TokenServices, identity
from tests.support import suites
from tests.support.act import ROOT

BEDROCK = {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_REGION": "eu-west-1"}
VERTEX = {"CLAUDE_CODE_USE_VERTEX": "true", "ANTHROPIC_VERTEX_PROJECT_ID": "ours"}
FOUNDRY = {"CLAUDE_CODE_USE_FOUNDRY": "1", "ANTHROPIC_FOUNDRY_RESOURCE": "ours"}
AZURE = {"AZURE_OPENAI_ENDPOINT": "https://ours.openai.azure.com/"}
AWS_KEYS = {"AWS_ACCESS_KEY_ID": "ASIAMADEUPKEYID", "AWS_SECRET_ACCESS_KEY": "made-up/aws+secret"}
APP = {"AZURE_TENANT_ID": "tenant-1", "AZURE_CLIENT_ID": "app-1"}
RULE = {"ANTHROPIC_FEDERATION_RULE_ID": "fdrl_1", "ANTHROPIC_ORGANIZATION_ID": "org-1"}


@pytest.fixture
def services():
    with TokenServices() as services:
        yield services


def login(environ, agent="claude", **settings):
    return find(agent).login(Settings(agent, **settings), environ)


def google_login(tmp_path, fields):
    (file := tmp_path / "google.json").write_text(json.dumps(fields, indent=2), "utf-8-sig")
    return login({**VERTEX, "GOOGLE_APPLICATION_CREDENTIALS": str(file)})


@pytest.mark.parametrize(
    ("agent", "environ", "key", "endpoint"),
    [
        ("claude", BEDROCK, "AWS_BEARER_TOKEN_BEDROCK", "bedrock-runtime.eu-west-1.amazonaws.com"),
        ("claude", VERTEX, "CLOUDSDK_AUTH_ACCESS_TOKEN", "us-east5-aiplatform.googleapis.com/v1"),
        (
            "claude",
            {**VERTEX, "CLOUD_ML_REGION": "global"},
            "CLOUDSDK_AUTH_ACCESS_TOKEN",
            "aiplatform.googleapis.com/v1",
        ),
        ("claude", FOUNDRY, "ANTHROPIC_FOUNDRY_API_KEY", "ours.services.ai.azure.com/anthropic"),
        ("codex", AZURE, "AZURE_OPENAI_API_KEY", "ours.openai.azure.com/openai/v1"),
    ],
)
def test_a_cloud_is_chosen_by_the_runner_or_by_the_variant(agent, environ, key, endpoint):
    environ = {**environ, key: "made-up-key\n"}
    own_keys = dict.fromkeys(["ANTHROPIC_API_KEY", "OPENAI_API_KEY"], "another-key")
    for found in (login(environ, agent), login(own_keys, agent, env=environ)):
        credential = found.issue(60)
        assert (found.source, credential.secret) == (key, "made-up-key")
        assert (credential.billing, credential.endpoint) == ("api", f"https://{endpoint}")


def test_a_cloud_in_the_runners_variables_does_not_take_over_a_named_credential():
    environ = {**BEDROCK, **AWS_KEYS, **AZURE, "AZURE_OPENAI_API_KEY": "made-up", "OURS": "made-up"}
    environ |= {"CLAUDE_CODE_OAUTH_TOKEN": accounts.CLAUDE_TOKEN, "OPENAI_API_KEY": "made-up"}
    assert login(environ, auth="oauth").billing == "subscription"
    assert login(environ, api_key_env="OURS").issue(60).endpoint == "https://api.anthropic.com"
    assert login(environ, env={"CLAUDE_CODE_USE_BEDROCK": "0"}).billing == "subscription"
    assert login(environ, "codex").source == "OPENAI_API_KEY"


@pytest.mark.parametrize(
    ("agent", "env", "said"),
    [
        ("claude", BEDROCK, "run aws-actions/configure-aws-credentials"),
        ("claude", {**BEDROCK, "AWS_ACCESS_KEY_ID": "ASIA1"}, "lacks AWS_SECRET_ACCESS_KEY"),
        ("claude", {**BEDROCK, "AWS_REGION": ""}, "Set AWS_REGION"),
        ("claude", {**BEDROCK, "AWS_REGION": "example.com/"}, "AWS_REGION is not a plain name"),
        ("claude", {**BEDROCK, **VERTEX}, "are both set"),
        ("claude", VERTEX, "run google-github-actions/auth"),
        ("claude", {"CLAUDE_CODE_USE_VERTEX": "1"}, "Set ANTHROPIC_VERTEX_PROJECT_ID"),
        ("claude", FOUNDRY, "run azure/login"),
        ("claude", {**FOUNDRY, **APP}, "id-token: write"),
        ("claude", RULE, "id-token: write"),
        ("codex", AZURE, "set AZURE_OPENAI_API_KEY"),
    ],
)
def test_what_is_missing_is_named(agent, env, said):
    with pytest.raises(FairtrialError) as error:
        login({"OPENAI_API_KEY": "not-for-azure"}, agent, env=env)
    assert said in str(error.value)


def test_the_action_hands_over_each_login_and_no_config_can_read_it(repo, services, tmp_path):
    (google := tmp_path / "gha-creds-1.json").write_text(json.dumps(services.google_file))
    (tmp_path / "service_principal_entries.json").write_text(PRINCIPALS)
    files = {"GOOGLE_APPLICATION_CREDENTIALS": google, "AZURE_CONFIG_DIR": tmp_path}

    def handed_over(job):
        script = 'set -eu; source "$0"; export_cloud_logins; /usr/bin/env -0'
        printed = subprocess.check_output(
            ["/bin/bash", "-c", script, ROOT / "runner/action/clouds.sh"], env=job, text=True
        )
        pairs = (line.partition("=")[::2] for line in printed.split("\0"))
        return {name: value for name, value in pairs if name.startswith(variables.JOB)}

    names = [*variables.CHOICES, *variables.SECRETS]
    assert len(handed_over(dict.fromkeys(names, "x"))) == len(names)
    environ = handed_over({**services.job, **files, **AWS_KEYS})
    tokens = [login(environ, env=each).issue(60).secret for each in (BEDROCK, VERTEX, FOUNDRY)]
    assert tokens == ["made-up/aws+secret", "made-up-impersonated-1", "made-up-entra-1"]
    on_the_way = [*tokens[1:], REQUEST_TOKEN, identity("google"), "made-up-federated-1"]
    assert "made-up" not in SECRETS.text(" ".join(on_the_way))

    curious = suites.agent("true", env={"KEY": "${FAIRTRIAL_JOB_AWS_SECRET_ACCESS_KEY}"})
    repo.commit({"fairtrial.yml": suites.config(ours=curious)})
    assert "never handed to a trial" in repo.run(env=environ).stderr


def test_googles_other_logins_are_traded_for_tokens(services, tmp_path):
    key = rsa.generate_private_key(65537, 2048)
    services.public_key = key.public_key()
    pem = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    ).decode()
    address = {"token_uri": f"{services.url}/token"}
    account = {**address, "type": "service_account", "client_email": "ci@example.com"}
    user = {**address, "type": "authorized_user", "refresh_token": "made-up-refresh"}

    keyed = google_login(tmp_path, {**account, "private_key": pem})
    assert (keyed.issue(60).secret, keyed.secrets) == ("made-up-account-1", [pem])
    assert google_login(tmp_path, user).issue(60).secret == "made-up-user-1"
    with pytest.raises(CredentialError, match="`private_key` cannot be read"):
        google_login(tmp_path, {**account, "private_key": pem[:500]}).issue(60)
    with pytest.raises(CredentialError, match="gcloud auth print-access-token"):
        google_login(tmp_path, {"type": "external_account", "credential_source": {}})
    plain = services.google_file
    for host in ("issuer.invalid", "localhost:80@issuer.invalid"):
        plain["credential_source"]["url"] = f"http://{host}/token"
        with pytest.raises(CredentialError, match="cannot use"):
            google_login(tmp_path, plain)


def test_azure_takes_a_client_secret_or_asks_az(services, tmp_path):
    secret = {**APP, "AZURE_CLIENT_SECRET": "made-up-secret", "AZURE_AUTHORITY_HOST": services.url}
    assert login({**AZURE, **secret}, "codex").issue(60).secret == "made-up-entra-1"

    reply = json.dumps({"accessToken": "made-up-az", "expires_on": int(time.time()) + 3600})
    (tmp_path / "az").write_text(f"#!/bin/sh\n[ $2 = get-access-token ] && echo '{reply}'\n")
    (tmp_path / "az").chmod(0o755)
    (tmp_path / "azureProfile.json").write_text('{"subscriptions": [{}]}', "utf-8-sig")
    found = login({**FOUNDRY, "PATH": str(tmp_path), "AZURE_CONFIG_DIR": str(tmp_path)})
    assert (found.source, found.issue(60).secret) == ("az login", "made-up-az")


def test_anthropics_federation_is_api_billing_and_is_asked_only_when_needed(services):
    found = login({**RULE, **services.job}, base_url=services.url)
    assert (found.billing, services.granted) == ("api", {})
    assert {found.issue(600).secret for _ in range(3)} == {"sk-ant-oat01-made-up-anthropic-1"}


@pytest.mark.parametrize(
    ("status", "error", "said"),
    [(400, CredentialError, "a federated credential"), (503, ProviderError, "Wait a little")],
)
def test_a_token_service_that_says_no_is_quoted(services, status, error, said):
    services.outage = status
    with pytest.raises(error, match=f"Microsoft Entra.*No matching federated identity.*{said}"):
        login({**FOUNDRY, **APP, **services.job}).issue(60)


@pytest.mark.parametrize("name", ["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"])
def test_a_subscriptions_token_cannot_pass_for_a_federated_one(name):
    with pytest.raises(CredentialError, match="subscription token"):
        login(dict.fromkeys([name, "CLAUDE_CODE_OAUTH_TOKEN"], accounts.CLAUDE_TOKEN))


def test_with_no_gateway_claude_code_signs_for_itself():
    credential = login({**BEDROCK, **AWS_KEYS}).issue(60)
    launch = find("claude").launch(Settings("claude"), credential, Place("/w", "/h", "/i"))
    assert {**AWS_KEYS, "AWS_BEARER_TOKEN_BEDROCK": ""}.items() <= launch.env.items()


@pytest.mark.parametrize(
    ("call", "session", "signature"),
    [
        (
            "POST /model/arn:aws:bedrock:eu-west-1:1:application-inference-profile%2Fa1/invoke"
            ' {"a":1}',
            "made-up-aws-session",
            "d7d1b7dc47808538887dfdeb6ef12ef598d1432ed384c717da68b6531039c926",
        ),
        (
            "GET /inference-profiles?type=SYSTEM_DEFINED&nextToken=a%2Fb%3D ",
            "",
            "e4ee2955c187346128d03f98ce7acff2ef1c11947fae6ec7a03bcb60b1739731",
        ),
    ],
)
def test_the_gateway_signs_as_botocore_does(call, session, signature):
    method, target, body = call.split(" ")
    signer = {"key_id": "ASIAMADEUPKEYID", "session": session, "region": "eu-west-1"}
    request = method, "bedrock-runtime.eu-west-1.amazonaws.com", target, body.encode()
    when = datetime(2026, 3, 4, 5, 6, 7, tzinfo=UTC)
    headers = signed_headers(*request, "made-up/aws+secret", signer, when)
    assert headers["authorization"].endswith(f"Signature={signature}")


@pytest.mark.parametrize(
    ("status", "message", "cause", "fix"),
    [
        (403, "The security token included in the request is expired", "credential", "for longer"),
        (403, "User: x is not authorized to perform: bedrock:InvokeModel", "credential", "Grant"),
        (403, "Permission 'aiplatform.endpoints.predict' denied on", "credential", "Grant"),
        (
            403,
            "You don't have access to the model with the specified model ID.",
            "unknown-model",
            "",
        ),
        (400, "The provided model identifier is invalid.", "unknown-model", "`model`"),
        (404, "This model version has reached the end of its life.", "unknown-model", "offered"),
    ],
)
def test_a_clouds_refusal_has_its_own_fix(status, message, cause, fix):
    failure = provider_failure(status, message)
    assert (failure.cause, fix in failure.remedy) == (cause, True)


@pytest.mark.parametrize(
    "name", ["NODE_AUTH_TOKEN", "AWS_SECRET_ACCESS_KEY", "AZURE_CLIENT_SECRET"]
)
@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_api_key_env_reads_no_login_of_the_job_but_a_models_key(agent, name):
    job = {variables.JOB + each: "made-up" for each in (name, "AZURE_OPENAI_API_KEY")}
    with pytest.raises(CredentialError, match="no credential"):
        login(job, agent, api_key_env=name)
    assert login(job | {name: "listed"}, agent, api_key_env=name).secrets == ["listed"]
    assert login(job, agent, api_key_env="AZURE_OPENAI_API_KEY").secrets == ["made-up"]


def test_a_variants_aws_keys_are_not_mixed_with_the_jobs_session():
    session = {"AWS_ACCESS_KEY_ID": "ASIAOFTHEJOB", "AWS_SESSION_TOKEN": "made-up-session"}
    job = {variables.JOB + name: value for name, value in (AWS_KEYS | session).items()}
    own, same = AWS_KEYS, {"AWS_ACCESS_KEY_ID": "ASIAOFTHEJOB"}
    signers = [login(job, env=BEDROCK | env).issue(60).aws for env in (own, same)]
    assert [each["session"] for each in signers] == ["", "made-up-session"]
