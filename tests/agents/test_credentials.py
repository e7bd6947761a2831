"""Which credential a variant gets, and what a user is told when there is none."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from fairtrial.agents.base import Place, Settings
from fairtrial.agents.registry import find
from fairtrial.errors import CredentialError, ServiceError
from fairtrial.guards.redaction import SECRETS
from tests.agents import accounts
from tests.support.model import ScriptedModel

TOKEN = {"CLAUDE_CODE_OAUTH_TOKEN": accounts.CLAUDE_TOKEN}
KEY = {"ANTHROPIC_API_KEY": "sk-ant-api03-made-up"}
LOGIN_FILES = {
    "claude": (".claude/.credentials.json", accounts.claude_login),
    "codex": (".codex/auth.json", accounts.codex_login),
    "gemini": (".gemini/oauth_creds.json", accounts.google_login),
}


def configure(repo, **variant):
    task = {"name": "work", "prompt": "Work.", "check": "true"}
    repo.commit(
        {"fairtrial.yml": {"sandbox": "local", "tasks": [task], "variants": {"v": variant}}}
    )


def save_login(home, agent, text):
    path = home / LOGIN_FILES[agent][0]
    path.parent.mkdir()
    path.write_text(text)
    return path


def handed_over(agent, environ, **settings):
    """Everything that would enter the agent's container."""
    cli = find(agent)
    prepared = cli.prepare(Settings(agent, **settings))
    launch = cli.launch(prepared, cli.login(prepared, environ).issue(600), Place("/w", "/h", "/i"))
    return " ".join(
        [*launch.argv, *launch.env.values(), *(f.text for f in launch.home_files.values())]
    )


@pytest.mark.parametrize(
    ("auth", "env", "expected"),
    [
        ("auto", KEY | TOKEN, "ready, API billing (ANTHROPIC_API_KEY)"),
        ("oauth", KEY | TOKEN, "ready, subscription (CLAUDE_CODE_OAUTH_TOKEN)"),
        ("auto", {"ANTHROPIC_API_KEY": " "} | TOKEN, "ready, subscription"),
        ("api-key", TOKEN, "no credential for `auth: api-key`"),
        ("auto", {"CLAUDE_CODE_OAUTH_TOKEN": ""}, "run `claude setup-token`"),
        ("auto", {"CLAUDE_CODE_OAUTH_TOKEN": "sk-ant-oat01-made\n-up"}, "in one piece"),
    ],
)
def test_plan_names_the_billing_or_the_remedy(repo, auth, env, expected):
    configure(repo, agent="claude", auth=auth)
    assert expected in repo.fairtrial("plan", env=env).output


def test_a_stray_key_is_not_billed_without_a_yes(repo):
    configure(repo, agent="claude")
    result = repo.run(env=KEY | TOKEN)
    assert result.status == 2
    assert "API billing" in result.output
    assert "--yes" in result.stderr


@pytest.mark.parametrize(("auth", "kept", "left"), [("auto", KEY, TOKEN), ("oauth", TOKEN, KEY)])
def test_a_trial_gets_exactly_one_credential(auth, kept, left):
    given = handed_over("claude", KEY | TOKEN, auth=auth)
    assert all(secret in given for secret in kept.values())
    assert not any(secret in given for secret in left.values())


@pytest.mark.parametrize("agent", LOGIN_FILES)
def test_a_login_file_is_used_without_its_refresh_token(repo, agent):
    path = save_login(repo.home, agent, LOGIN_FILES[agent][1]())
    configure(repo, agent=agent)
    assert f"ready, subscription ({path})" in repo.fairtrial("plan").output
    environ = {"HOME": str(repo.home)}
    assert accounts.REFRESH_TOKEN not in handed_over(agent, environ)
    assert accounts.REFRESH_TOKEN in find(agent).login(Settings(agent), environ).secrets


@pytest.mark.parametrize(("agent", "remedy"), [("codex", "codex login"), ("claude", "setup-token")])
def test_an_expired_login_is_refused_up_front_and_left_as_it_was(repo, agent, remedy):
    login = LOGIN_FILES[agent][1](lasts=-60)
    path = save_login(repo.home, agent, login)
    configure(repo, agent=agent)
    result = repo.run()
    assert result.status == 4
    assert "expired" in result.stderr
    assert remedy in result.stderr
    assert path.read_text() == login


def test_a_login_that_is_not_json_is_named_and_not_shown(repo):
    configure(repo, agent="codex")
    result = repo.run(env={"CODEX_AUTH_JSON": '{"tokens": {"access_token": "made-up-cut'})
    assert result.status == 4
    assert "CODEX_AUTH_JSON is not a JSON object" in result.stderr
    assert "made-up-cut" not in result.output


def test_a_key_saved_by_codex_login_is_an_api_key(tmp_path):
    save_login(tmp_path, "codex", json.dumps({"OPENAI_API_KEY": "sk-made-up"}))
    credential = find("codex").login(Settings("codex"), {"HOME": str(tmp_path)}).issue(60)
    assert (credential.billing, credential.secret) == ("api", "sk-made-up")


@pytest.mark.parametrize("env", [TOKEN, {"ANTHROPIC_API_KEY": accounts.CLAUDE_TOKEN}])
def test_a_subscription_token_goes_to_no_other_cli(repo, env):
    configure(repo, agent="pi", model="claude-sonnet-4-6")
    result = repo.run("--yes", env=env)
    assert result.status == 4
    assert "ANTHROPIC_API_KEY" in result.stderr


def test_a_named_key_variable_is_the_only_one_tried(repo):
    configure(repo, agent="claude", base_url="https://gateway.example.com", api_key_env="OUR_KEY")
    result = repo.run("--yes", env=KEY | TOKEN)
    assert result.status == 4
    assert "Set OUR_KEY." in result.stderr


@pytest.mark.parametrize(
    ("agent", "name", "url"),
    [
        ("claude", "ANTHROPIC_API_KEY", "https://api.anthropic.com"),
        ("codex", "OPENAI_API_KEY", "https://api.openai.com/v1"),
        ("codex", "CODEX_AUTH_JSON", "https://chatgpt.com/backend-api/codex"),
        ("gemini", "GEMINI_API_KEY", "https://generativelanguage.googleapis.com"),
        ("gemini", "GOOGLE_API_KEY", "https://aiplatform.googleapis.com"),
        ("gemini", "GEMINI_OAUTH_CREDS", "https://cloudcode-pa.googleapis.com"),
        ("pi", "OPENROUTER_API_KEY", "https://openrouter.ai/api/v1"),
    ],
)
def test_with_no_base_url_a_credential_is_for_its_own_provider(agent, name, url):
    logins = {
        "CODEX_AUTH_JSON": accounts.codex_login(),
        "GEMINI_OAUTH_CREDS": accounts.google_login(refresh_token=None),
    }
    settings = Settings(agent, "openrouter/qwen/qwen3-coder" if agent == "pi" else None)
    assert find(agent).login(settings, {name: logins.get(name, "made-up")}).issue(0).endpoint == url


def test_list_says_which_agents_are_ready(repo):
    without, having = (repo.fairtrial("list", "agents", env=env).stdout for env in ({}, KEY))
    assert "Set ANTHROPIC_API_KEY or OPENAI_API_KEY" in without.partition("  pi ")[2]
    assert (without.count("not ready"), having.count("ready with ANTHROPIC_API_KEY")) == (6, 4)


def test_a_variable_with_a_broken_address_is_named_and_not_shown(repo):
    configure(repo, agent="claude")
    result = repo.run("--yes", env=KEY | {"ANTHROPIC_BASE_URL": "user:made-up@example.com"})
    assert result.status == 2
    assert "ANTHROPIC_BASE_URL is not a URL" in result.stderr
    assert "made-up" not in result.output


def google(server, **login):
    environ = {"GEMINI_OAUTH_CREDS": accounts.google_login(**login)}
    return find("gemini").login(Settings("gemini"), environ | accounts.google_servers(server))


def test_one_owner_refreshes_a_google_login_for_all_trials():
    with ScriptedModel(None, []) as server, ThreadPoolExecutor(8) as pool:
        assert google(server).issue(600).secret == "ya29.made-up"
        login = google(server, lasts=300)
        assert server.requests() == []
        tokens = {credential.secret for credential in pool.map(login.issue, [600, 7200] * 4)}
        (request,) = server.requests()
    assert tokens == {"refreshed-token-1"}
    assert request.body == {
        "grant_type": "refresh_token",
        "refresh_token": accounts.REFRESH_TOKEN,
        "client_id": "id-1",
        "client_secret": "pw-1",
    }
    assert SECRETS.text("refreshed-token-1") == "[redacted]"


def test_a_refused_refresh_differs_from_an_unreachable_server():
    with ScriptedModel(None, []) as server:
        revoked, stranded = (
            google(server, lasts=0, refresh_token="revoked"),
            google(server, lasts=0),
        )
        with pytest.raises(CredentialError, match=r"invalid_grant.*sign in with `gemini`"):
            revoked.issue(60)
    with pytest.raises(ServiceError, match="Cannot reach"):
        stranded.issue(60)
