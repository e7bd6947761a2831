"""The token services of GitHub, Google, Microsoft and Anthropic, on loopback.

Each grants a token only for the request that the real one wants. A token's name says who granted
it, for what, and how many that service had granted by then.
"""

import json
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import jwt

REQUEST_TOKEN = "made-up-oidc-request-token"
POOL = "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/ci/providers/github"
JWT_BEARER = "urn:ietf:params:oauth:grant-type:jwt-bearer"
PRINCIPALS = json.dumps([{"client_id": "app-1", "tenant": "tenant-1", "client_assertion": "old"}])


def identity(audience):
    return f"made-up-identity-for-{audience}"


class TokenServices(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.granted = Counter()
        self.seconds = 3600
        self.outage = self.public_key = None
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @property
    def job(self):
        """What a job with `id-token: write` has."""
        return {
            "ACTIONS_ID_TOKEN_REQUEST_URL": f"{self.url}/oidc?api-version=2.0",
            "ACTIONS_ID_TOKEN_REQUEST_TOKEN": REQUEST_TOKEN,
            "AZURE_AUTHORITY_HOST": self.url,
        }

    @property
    def google_file(self):
        """What google-github-actions/auth writes."""
        source = {
            "url": f"{self.url}/oidc?api-version=2.0&audience=google",
            "headers": {"Authorization": f"Bearer {REQUEST_TOKEN}"},
            "format": {"type": "json", "subject_token_field_name": "value"},
        }
        return {
            "type": "external_account",
            "audience": POOL,
            "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
            "token_url": f"{self.url}/sts",
            "credential_source": source,
            "service_account_impersonation_url": f"{self.url}/iam",
        }


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        query = dict(parse_qsl(urlsplit(self.path).query))
        if self.headers["authorization"] == f"Bearer {REQUEST_TOKEN}" and "api-version" in query:
            self.send(200, {"value": identity(query["audience"])})
        else:
            self.send(401, {})

    def do_POST(self):
        data = self.rfile.read(int(self.headers["content-length"])).decode()
        form = json.loads(data) if data.startswith("{") else dict(parse_qsl(data))
        if self.server.outage:
            self.send(self.server.outage, {"error_description": "No matching federated identity."})
        elif name := self.grant(form):
            self.server.granted[name] += 1
            token = f"made-up-{name}-{self.server.granted[name]}"
            token = f"sk-ant-oat01-{token}" if name == "anthropic" else token
            key = "accessToken" if name == "impersonated" else "access_token"
            self.send(200, {key: token, "expires_in": self.server.seconds})
        else:
            self.send(400, {"error": "invalid_grant"})

    def grant(self, form):
        def has(**fields):
            return fields.items() <= form.items()

        match self.path:
            case "/sts" if has(audience=POOL, subject_token=identity("google")):
                return "federated"
            case "/iam" if self.headers["authorization"].startswith("Bearer made-up-federated"):
                return "impersonated"
            case "/token" if has(grant_type="refresh_token", refresh_token="made-up-refresh"):
                return "user"
            case "/token" if has(grant_type=JWT_BEARER):
                audience = f"{self.server.url}/token"
                jwt.decode(form["assertion"], self.server.public_key, ["RS256"], audience=audience)
                return "account"
            case "/tenant-1/oauth2/v2.0/token" if has(
                client_id="app-1", scope="https://cognitiveservices.azure.com/.default"
            ):
                federated = has(client_assertion=identity("api://AzureADTokenExchange"))
                return "entra" if federated or has(client_secret="made-up-secret") else None
            case "/v1/oauth/token" if "oidc-federation" in self.headers["anthropic-beta"]:
                assertion = identity("https://api.anthropic.com")
                ids = {"federation_rule_id": "fdrl_1", "organization_id": "org-1"}
                return "anthropic" if has(assertion=assertion, **ids) else None

    def send(self, status, content):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *_):
        pass
