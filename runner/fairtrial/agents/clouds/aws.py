"""The login for Amazon Bedrock."""

from collections.abc import Mapping

from fairtrial.agents import logins
from fairtrial.agents.base import Credential, Login
from fairtrial.errors import CredentialError

API_KEY = "AWS_BEARER_TOKEN_BEDROCK"
KEY_ID, SECRET_KEY, SESSION = "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"
REMEDY = (
    f"In the Action, run aws-actions/configure-aws-credentials first. Elsewhere, set {API_KEY}, "
    "or export what `aws configure export-credentials --format env` prints."
)


def access_keys(environ: Mapping[str, str], url: str, details: Mapping[str, str]) -> Login | None:
    """Return the login whose requests are signed for the `region` of `details`."""
    given = {name: logins.variable(environ, name) for name in (KEY_ID, SECRET_KEY, SESSION)}
    if not any(given.values()):
        return None
    if missing := [name for name in (KEY_ID, SECRET_KEY) if not given[name]]:
        raise CredentialError(f"The AWS login lacks {' and '.join(missing)}.", REMEDY)
    for name, value in given.items():
        if value:
            logins.one_token(name, value)
    signer = {"key_id": given[KEY_ID], "session": given[SESSION], "region": details["region"]}
    credential = Credential("api", given[SECRET_KEY], url, details, aws=signer)
    return logins.FixedLogin(credential, KEY_ID, [given[KEY_ID], given[SESSION]])
