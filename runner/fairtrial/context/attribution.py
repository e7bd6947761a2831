"""Finds a set-up's files and skills in the text of a request."""

import html
import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from typing import Literal

from fairtrial.agents.installed import MANIFEST
from fairtrial.agents.pointers import FRONT_MATTER
from fairtrial.config.under_test import IMPORT
from fairtrial.context.request import ModelRequest
from fairtrial.context.setup import Setup, Skill
from fairtrial.records.context import Context, SentFile, SentSkill
from fairtrial.records.units import estimated_tokens

TELLING_WORDS = 12
"""Fewer words in a row may be in a request by chance."""
_REWRITTEN = re.compile(rf"\A{FRONT_MATTER.pattern}|<!--.*?-->|{IMPORT.pattern}", re.DOTALL)
"""What some CLI drops or replaces: front matter, comments and imports."""
_PROSE = (".md", ".mdc", ".markdown", ".txt")

Piece = list[tuple[str, int]]
"""Words that follow each other, each with its line."""


def heard(setup: Setup, request: ModelRequest) -> Context:
    """Return what a request holds of a set-up."""
    sent = _sent_files(setup, request.text)
    own_lines = {line for path in sent for line in setup.files[path].text.splitlines()}
    rest = "\n".join(line for line in request.text.splitlines() if line not in own_lines)
    tool_tokens = estimated_tokens("".join(request.tools.values()))
    listings = html.unescape("\n".join([rest, *request.tools.values()]).replace("\\n", "\n"))
    return Context(
        model=request.model,
        tokens=estimated_tokens(request.text) + tool_tokens,
        tool_tokens=tool_tokens,
        tools=list(request.tools),
        files=list(sent.values()),
        unsent=[path for path in setup.instructions if _is_passed_over(setup, path, sent)],
        skills=[_sent_skill(skill, listings) for skill in setup.skills],
    )


def read_from_files(setup: Setup) -> Context:
    """Return what the files alone tell: their sizes, and which of them cannot load."""
    texts = {path: setup.files[path].text for path in setup.instructions}
    return Context(
        model=setup.variant.settings.model,
        files=[
            SentFile(path=path, tokens=estimated_tokens(text), lines=len(text.splitlines()))
            for path, text in texts.items()
        ],
        skills=[
            SentSkill(name=s.name, description="unknown", tokens=estimated_tokens(s.description))
            for s in setup.skills
        ],
        load_failures=list(setup.variant.load_failures),
    )


def _is_passed_over(setup: Setup, path: str, sent: Mapping[str, SentFile]) -> bool:
    """Tell whether an instruction file has text, and neither it nor a copy of it was sent."""
    file = setup.files[path]
    return any(_pieces(file.text)) and all(setup.files[each] != file for each in sent)


def _sent_files(setup: Setup, text: str) -> dict[str, SentFile]:
    """Each stretch of the request counts for one file. Only an instruction file can be cut."""
    left = " ".join(html.unescape(text).split())
    prose = [path for path in setup.files if path.endswith(_PROSE)]
    named = {path for path in prose if path in text and not path.endswith(MANIFEST)}
    own, instructions = setup.agent.instruction_file, setup.instructions
    prose.sort(key=lambda path: (path not in named, path != own, -len(setup.files[path].data)))
    tries = [(path, cut) for cut in (False, True) for path in prose if path in instructions]
    tries += [(path, False) for path in prose if path not in instructions]
    sent = {}
    for path, may_be_cut in tries:
        content = setup.files[path].text
        found, cut_at = _found(list(_pieces(content)), left)
        if path in sent or not found or (cut_at and not may_be_cut):
            continue
        is_expected = not cut_at and (path in instructions or path in named)
        if is_expected or sum(len(each.split()) for each in found) >= TELLING_WORDS:
            for each in found:
                left = left.replace(each, "", 1)
            tokens, lines = estimated_tokens("\n".join(found)), len(content.splitlines())
            sent[path] = SentFile(path=path, tokens=tokens, cut_at=cut_at, lines=lines)
    return sent


def _pieces(text: str) -> Iterator[Piece]:
    """Split a file at all that a CLI may rewrite."""
    marked = _REWRITTEN.sub(lambda found: " \0 " + "\n" * found[0].count("\n"), text)
    piece: Piece = []
    for number, line in enumerate([*marked.split("\n"), "\0"], 1):
        for word in html.unescape(line).split():
            if word != "\0":
                piece.append((word, number))
            elif piece:
                yield piece
                piece = []


def _found(pieces: list[Piece], text: str) -> tuple[list[str], int | None]:
    """Return the stretches of a file that a text holds, and the line at which they break off.

    If the file's start and end are both there, the CLI has only rewritten something between.
    """
    stretches = [" ".join(word for word, _ in piece) for piece in pieces]
    start = 0
    for index, piece in enumerate(pieces):
        words = [word for word, _ in piece]
        count = _words_held(words, text, start)
        held = " ".join(words[:count])
        start = text.find(held, start) + len(held)
        if count < len(words):
            ending = " ".join(word for word, _ in pieces[-1][-TELLING_WORDS:])
            has_start = index > 0 or count >= TELLING_WORDS
            if has_start and text.find(ending, start) >= 0:
                break
            return list(filter(None, [*stretches[:index], held])), piece[count][1]
    return stretches, None


def _words_held(words: list[str], text: str, start: int = 0) -> int:
    """Return how many of the first words a text holds in a row."""

    def lacks(count: int) -> bool:
        return text.find(" ".join(words[:count]), start) < 0

    if lacks(1):
        return 0
    return bisect_left(range(1, len(words) + 1), True, key=lacks)


def _sent_skill(skill: Skill, text: str) -> SentSkill:
    """Look a skill up in a list with a line, or a `<name>` element, for each."""
    names = "|".join(map(re.escape, skill.names))
    name = rf"(?:{re.escape(skill.plugin)}:)(?:{names})" if skill.plugin else f"(?:{names})"
    in_line = rf"^- {name}(?:$|(?::| \()(?:(?!\n- |\n#|\n</)[\s\S])*)"
    in_element = rf"<name>{name}</name>[\s\S]*?</skill>"
    entries = [" ".join(each.split()) for each in re.findall(f"{in_line}|{in_element}", text, re.M)]
    if not entries:
        return SentSkill(name=skill.name, description="unlisted")
    words = html.unescape(skill.description).split()
    entry = max(entries, key=lambda each: _words_held(words, each))
    described = re.sub(rf"^- {name}|<name>.*?</name>|<location>.*|\(file: [^)]*\)", "", entry)
    count = _words_held(words, described)
    state: Literal["whole", "cut", "none"] = "cut" if count else "none"
    if count == len(words) and (words or described.strip(": ")):
        state = "whole"
    return SentSkill(name=skill.name, description=state, tokens=estimated_tokens(entry))
