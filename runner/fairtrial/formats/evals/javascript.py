"""Turns a JavaScript regular expression or glob into a Python pattern of the same meaning."""

import re

_WORD = "A-Za-z0-9_"
_IN_CLASS = {r"\d": "0-9", r"\w": _WORD, "[": r"\[", "&": r"\&", "|": r"\|", "~": r"\~"}
_OUTSIDE = {r"\d": "[0-9]", r"\D": "[^0-9]", r"\w": f"[{_WORD}]", r"\W": f"[^{_WORD}]"}
_OUTSIDE |= {r"\b": r"(?a:\b)", r"\B": r"(?a:\B)", "[^]": r"[\s\S]", "[]": "(?!)", "{,": r"\{,"}
_KNOWN_LETTERS = "bBdDfnrsStvwW"
_ESCAPE = r"\\u\{[0-9a-fA-F]+\}|\\u[0-9a-fA-F]{4}|\\x[0-9a-fA-F]{2}|\\[pP]\{[\w=]+\}|\\k<\w+>|\\."
_TOKEN = re.compile(rf"{_ESCAPE}|\[\^?\]|\[(?:\\.|[^\]\\])*\]|\(\?<(?![=!])|\{{,|.", re.DOTALL)
_CLASS_TOKEN = re.compile(rf"{_ESCAPE}|.", re.DOTALL)
_GLOB_TOKEN = re.compile(r"\*\*/|\*\*|.", re.DOTALL)
_GLOB = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def pattern_of(source: str, flags: str = "") -> str:
    """Return a pattern with its flags inside it. Raises ValueError for an unknown flag."""
    if unknown := set(flags) - set("dgimsuvy"):
        raise ValueError(f"has the unknown flag `{min(unknown)}`")
    inline = "".join(flag for flag in "ims" if flag in flags)
    body = "".join(_token(each, flags) for each in _TOKEN.findall(source))
    body = rf"\A(?:{body})" if "y" in flags else body
    return f"(?{inline}){body}" if inline else body


def pattern_of_glob(glob: str) -> str:
    """Return a pattern for one line of a list of paths. Only `**` crosses folders."""
    parts = (_GLOB.get(each) or re.escape(each) for each in _GLOB_TOKEN.findall(glob))
    return f"(?m)^{''.join(parts)}$"


def _token(token: str, flags: str) -> str:
    if token in _OUTSIDE:
        return _OUTSIDE[token]
    if token == "$" and "m" not in flags:
        return r"\Z"
    if token == "^" and "m" not in flags:
        return r"\A"
    if token == "(?<":
        return "(?P<"
    if token.startswith("[") and len(token) > 1:
        inside = _CLASS_TOKEN.findall(token[1:-1])
        return f"[{''.join(_IN_CLASS.get(each) or _escape(each) for each in inside)}]"
    return _escape(token)


def _escape(token: str) -> str:
    if token.startswith(r"\u{"):
        return rf"\U{int(token[3:-1], 16):08x}"
    if token.startswith(r"\k<"):
        return f"(?P={token[3:-1]})"
    if len(token) == 2 and token[1].isalpha() and token[1] not in _KNOWN_LETTERS:
        return token[1]  # Such as `\A`, which is only a letter there.
    return token
