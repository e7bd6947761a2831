"""What a commit says of itself, and whether that is enough to work from."""

import difflib
import re

from fairtrial.files import Files

FEWEST_WORDS = 3
MOST_LINES_FOR_A_TITLE = 80
"""A larger change cannot be told in one line."""
_MOST_NOTE_LINES = 15

_SQUASH = re.compile(
    r"^\W*(squash(ed)?( merge)?( commit)? of|this is a combination of)\b.*", re.I | re.M
)
_NOISE = re.compile(
    r"<!--(?s:.*?)-->| *\((?:#|!|GH-)\d+\)|\[(?:skip ci|ci skip)\]|^-{3,}$"
    r"|^\W*(?:fix|close|resolve|ref|see)\w*:? +(?:(?:\S*#\d+|https?://\S+|and)[ ,.]*+)++$"
    r"|^\(cherry picked from .*|^\W*Generated with .*|^Merge (?:branch|pull request) .*"
    r"|^This reverts commit \w+\.?$",
    re.I | re.M,
)
_HEADING = re.compile(r"#.*|[-=~^ ]*|(?:version |released |v)?\d[\w.-]*(?: \W.*)?|unreleased", re.I)
_KIND = re.compile(r"^(?:feat|fix|chore|refactor|perf|test|build|ci|docs|style)\b!?:?", re.I)


def request_of(message: str) -> str:
    """Return a message without what only its repository's host or tools can make sense of."""
    text = _NOISE.sub("", _SQUASH.sub("", message.replace("\r\n", "\n")))
    return re.sub(r"\n\s*\n\s*\n", "\n\n", text).strip()


def shortcoming(message: str, lines: int) -> str | None:
    """Say why a message cannot be the prompt for a change of so many lines."""
    request = request_of(message)
    words = re.findall(r"[^\W\d]\w*", _KIND.sub("", re.sub(r"https?://\S+", "", request)))
    # Chinese and Japanese have no spaces, and about two characters to a word.
    if len(words) + len(re.findall("[\u3040-\u9fff]", request)) // 2 < FEWEST_WORDS:
        return "its message says too little"
    if "\n" not in request and (_SQUASH.search(message) or lines > MOST_LINES_FOR_A_TITLE):
        return "its message is only a title, for too large a change"
    return None


def added_lines(before: Files, after: Files) -> list[str]:
    """Return the lines that a change adds to some files."""
    added = []
    for path, file in after.items():
        old, new = before[path].text.splitlines() if path in before else [], file.text.splitlines()
        for kind, _, _, start, end in difflib.SequenceMatcher(None, old, new).get_opcodes():
            added += new[start:end] if kind != "equal" else []
    return added


def release_note(before: Files, after: Files) -> str:
    """Return what a commit adds to its changelog, unless that is a whole release's worth."""
    lines = [line.rstrip() for line in added_lines(before, after) if not _HEADING.fullmatch(line)]
    return "\n".join(lines) if len(lines) <= _MOST_NOTE_LINES else ""
