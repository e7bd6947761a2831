"""A part of the gateway's program: AWS Signature Version 4, for Bedrock alone."""

import hashlib
import hmac
from collections.abc import Mapping
from datetime import datetime
from urllib.parse import quote, unquote

SERVICE = "bedrock"


def signed_headers(
    method: str,
    host: str,
    target: str,
    body: bytes,
    secret: str,
    signer: Mapping[str, str],
    now: datetime,
) -> dict[str, str]:
    """Return the headers that sign a request. `signer` has `key_id`, `session` and `region`."""
    headers = {"host": host, "x-amz-date": f"{now:%Y%m%dT%H%M%SZ}"}
    if signer["session"]:
        headers["x-amz-security-token"] = signer["session"]
    path, _, query = target.partition("?")
    pairs = (pair.partition("=")[::2] for pair in query.split("&") if pair)
    encoded = sorted([quote(unquote(part), safe="") for part in pair] for pair in pairs)
    request = [
        method,
        quote(path),  # It is encoded already, and AWS wants it encoded twice.
        "&".join("=".join(pair) for pair in encoded),
        "".join(f"{name}:{value}\n" for name, value in headers.items()),
        ";".join(headers),
        hashlib.sha256(body).hexdigest(),
    ]
    scope = [f"{now:%Y%m%d}", signer["region"], SERVICE, "aws4_request"]
    digest = hashlib.sha256("\n".join(request).encode()).hexdigest()
    statement = "\n".join(["AWS4-HMAC-SHA256", headers["x-amz-date"], "/".join(scope), digest])
    key = f"AWS4{secret}".encode()
    for part in (*scope, statement):
        key = hmac.digest(key, part.encode(), "sha256")
    authorization = (
        f"AWS4-HMAC-SHA256 Credential={signer['key_id']}/{'/'.join(scope)}, "
        f"SignedHeaders={';'.join(headers)}, Signature={key.hex()}"
    )
    return {**headers, "authorization": authorization}
