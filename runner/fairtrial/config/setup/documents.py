"""Tells documents from other files, and finds the paths that a document's text names."""

import posixpath
import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

CODE = re.compile(r"^ *(```|~~~).*?^ *\1|`[^`\n]+`", re.MULTILINE | re.DOTALL)
_ENDINGS = (".md", ".mdx", ".mdc", ".markdown", ".rst", ".adoc", ".txt")
_NOT_PROSE = re.compile(r"(requirements|constraints)[^/]*[./]|(^|/)(CMakeLists|robots)\.txt")
_TEST_DATA = re.compile(r"(^|/)((md|doc)?tests?|__tests__|fixtures|testdata|snapshots)/")
_GENERAL = re.compile(
    r"((?i:readme|change-?log|licen[cs]e|release[-_]notes|code[-_]of[-_]conduct)"
    r"|CHANGES|HISTORY|NEWS|RELEASES|COPYING|NOTICE|THIRD_PARTY_NOTICES|AUTHORS|CONTRIBUTORS"
    r"|VERSIONS(?=\.md)|CODEOWNERS|CITATION)"
    r"([-_.][A-Z0-9][\w-]*|[-_.][a-z]{2}([-_]\w+)?)?(\.(md|rst|txt|adoc|cff))?"
)
_LINK = re.compile(r"\]\((?:<([^>\n]+)>|([^)\s]+))|^ {0,3}\[[^\]^\n]+\]: +(\S+)", re.MULTILINE)
_QUOTED_WITH_SPACE = re.compile(r"`([\w./-]+ [\w./ -]{1,200}\.md)`")
_WIDE_MARKS = "\u3001\u3002\u300c\u300d\uff01\uff08\uff09\uff0c\uff1a\uff1b\uff1f"
_NOT_IN_A_PATH = str.maketrans(dict.fromkeys("`'\"()[]<>,;|=!?#“”‘’—" + _WIDE_MARKS, " "))
_UNSPACED = r"[\u3040-\u9fff\uac00-\ud7af]"
"""Chinese, Japanese and Korean put no space between a path and the words around it."""
_WORDS_AROUND = re.compile(rf"^[^/]*{_UNSPACED}(?=[A-Za-z])|(\.[a-z]+){_UNSPACED}.*")
_PATH = re.compile(r"[\w./+@-]+")
_VARIABLE = re.compile(r"(\$\{?\w+\}?|\{\w+\})/")


class Mention(NamedTuple):
    """A path as a document gives it."""

    path: str
    linked: bool = False
    """Whether it is a link's target, and so surely means a file."""
    rooted: bool = False
    """Whether it followed a variable, such as the one for a plugin's folder."""


def is_document(path: str) -> bool:
    """Tell whether a file is prose that an agent may be told to read."""
    if not path.lower().endswith(_ENDINGS):
        return False
    return not (_TEST_DATA.search(path) or (path.endswith(".txt") and _NOT_PROSE.search(path)))


def is_general(path: str) -> bool:
    """Tell whether a file is one that any project has, such as a README, changelog or licence."""
    name = posixpath.basename(path)
    if name.endswith((".py", ".js", ".ts", ".sh", ".go", ".rs", ".rb")):
        return False
    return path == "SECURITY.md" or bool(_GENERAL.fullmatch(name))


@lru_cache(maxsize=16_384)
def mentions(text: str) -> tuple[Mention, ...]:
    """Return what may be paths in a text: its links' targets, and words that look like one."""
    found: dict[str, Mention] = {}
    if "](" in text or "]: " in text:
        for groups in _LINK.findall(CODE.sub(" ", text)):
            target = unquote("".join(groups).partition("#")[0].partition("?")[0])
            if mention := _mention(target, linked=True):
                found[target] = mention
    for span in _QUOTED_WITH_SPACE.findall(text):
        found.setdefault(span, Mention(span))
    for word in sorted(set(text.translate(_NOT_IN_A_PATH).split())):
        if "/" in word or "." in word[:-1] or word.endswith("file"):
            word = _bare(word)
            if word not in found and (mention := _mention(word, linked=False)):
                found[word] = mention
    return tuple(found.values())


def _bare(word: str) -> str:
    """Return a word without its emphasis, escapes and line number, and a pattern as its folder."""
    word = word.replace("\\_", "_").replace("\\", "/")
    if not word.isascii():
        word = _WORDS_AROUND.sub(r"\1", word)
    word = word.strip("*").rstrip("*.:").removeprefix("@")
    return re.sub(r":\d.*|(?<=/)\*.*", "", word)


def _mention(written: str, *, linked: bool) -> Mention | None:
    variable = _VARIABLE.match(written)
    path = written[variable.end() :] if variable else written
    if path.startswith("//") or not _PATH.fullmatch(path.replace(" ", "_")):
        return None
    if not path.strip("./") or (path.startswith("/") and not linked):
        return None
    return Mention(path, linked, bool(variable))
