"""Finds the parts of a secret that a program may print alone, such as a URL's password."""

import base64
import re
from collections.abc import Iterator
from urllib.parse import unquote

LONGEST = 20_000
_USER_IN_URL = re.compile(r"://([^/?#\s:@]*)(?::([^\s]*))?@")
_SCHEME_AND_TOKEN = re.compile(r"\b(bearer|basic|token|api-?key|bot)[ \t]+(\S+)\Z", re.IGNORECASE)
_NAMED_VALUE = re.compile(
    r"(?:password|passwd|pwd|secret|token|key|sig|signature|session|sessionid)"
    r"""(?:=|: )\s*(?:"([^"]*)"|'([^']*)'|([^\s&;,]+))""",
    re.IGNORECASE,
)
_USER_AND_PASSWORD = re.compile(r"[\w.@+-]*:(?!//)([^\s]+)")
_LONG_AS_A_TOKEN = 16


def inner_secrets(secret: str) -> Iterator[str]:
    """Yield the passwords and tokens in a URL, a header, a connection string or a login."""
    secret = secret[:LONGEST]
    for user, password in _USER_IN_URL.findall(secret):
        yield from (password, unquote(password))
        # A short user's name is an ordinary word. A long one is a token in its place.
        if len(user) >= _LONG_AS_A_TOKEN:
            yield from (user, unquote(user))
    for quoted_or_bare in _NAMED_VALUE.findall(secret):
        value = "".join(quoted_or_bare)
        yield from (value, unquote(value))
    if header := _SCHEME_AND_TOKEN.search(secret):
        yield header[2]
        if header[1].lower() == "basic":
            yield from _basic_login(header[2])
    if login := _USER_AND_PASSWORD.fullmatch(secret):
        yield login[1]


def _basic_login(encoded: str) -> list[str]:
    try:
        login = base64.b64decode(encoded + "==").decode()
    except ValueError:
        return []
    return [login, login.partition(":")[2]]
