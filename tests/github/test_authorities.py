"""Every request of the runner's own trusts a company's authority, however it is named."""

import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from fairtrial.guards.authorities import certificates, public_authorities, trusted
from tests.agents import accounts
from tests.judge import support

VARIABLES = ["REQUESTS_CA_BUNDLE", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"]


class Refusing(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.asked.add(self.path.split("/")[1])
        self.send_error(401)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path):
    """It has a certificate of its own making, and notes the first part of each path."""
    request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=Ours"
    request += " -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out ca.pem"
    subprocess.run(request.split(), cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "ca.pem", tmp_path / "key.pem")
    with ThreadingHTTPServer(("127.0.0.1", 0), Refusing) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.url, server.asked = f"https://127.0.0.1:{server.server_port}", set()
        server.authority = tmp_path / "ca.pem"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


def log_in(repo, server, trust):
    """Have the doctor renew a Gemini login, and fetch a token from Entra."""
    variants = {
        "gemini": {"agent": "gemini"},
        "azure": {"agent": "codex", "env": {"AZURE_OPENAI_ENDPOINT": server.url}},
    }
    repo.commit(support.project(variants=variants))
    env = {
        "GEMINI_OAUTH_CREDS": accounts.google_login(-60, client_id="a", client_secret="made-up"),
        "FAIRTRIAL_GOOGLE_TOKEN_URL": f"{server.url}/google",
        "AZURE_AUTHORITY_HOST": f"{server.url}/entra",
        **dict.fromkeys(["AZURE_TENANT_ID", "AZURE_CLIENT_ID", "AZURE_CLIENT_SECRET"], "made-up"),
    }
    return repo.fairtrial("doctor", env=env | trust)


@pytest.mark.parametrize("variable", VARIABLES)
def test_logins_the_judge_and_opik_trust_it(repo, server, variable):
    trust = {variable: str(server.authority)}
    log_in(repo, server, trust)
    judge = {"agent": "openai", "model": "gpt-5.5", "base_url": f"{server.url}/judge"}
    repo.commit(support.project(judge | {"rubric": support.CLARITY}))
    env = {"OPENAI_API_KEY": "made-up", "OPIK_URL_OVERRIDE": f"{server.url}/opik"}

    result = repo.run("--yes", "--with-opik", env=env | trust)

    assert server.asked == {"google", "entra", "judge", "opik"}, result.output


def test_so_do_the_calls_to_github(project, job, server):
    project.start()
    env = {"GITHUB_API_URL": f"{server.url}/github", "SSL_CERT_FILE": server.authority}

    job(project.event("workflow_dispatch"), env=env, doctor="checks")

    assert server.asked == {"github"}


def test_without_it_nothing_is_sent_and_the_fix_names_it(repo, server):
    result = log_in(repo, server, {})

    assert (server.asked, result.stdout.count("SSL_CERT_FILE")) == (set(), 2), result.output


def test_it_adds_to_the_public_authorities(server):
    bundle = Path(trusted({"SSL_CERT_FILE": str(server.authority)})).read_text()

    assert certificates(bundle) == [*public_authorities(), server.authority.read_text().strip()]
