"""What the pull request changed of the agents' set-up."""

from collections import defaultdict

from fairtrial.advice.change import arms_of, changed_files, changed_settings
from fairtrial.guards.text import counted, one_line, start_of
from fairtrial.records.change import Hunk
from fairtrial.records.run import Run
from fairtrial.report.document import (
    Block,
    Code,
    Listing,
    Paragraph,
    Section,
    Strong,
    Text,
    joined,
    names,
)

MOST_FILES = 5
MOST_SETTINGS = 6
MOST_LINES = 12
FEW_LINES = 6
"""A change of up to so many lines is shown even where no alert needs it."""
WIDTH = 160


def edits(run: Run, with_lines: bool) -> Section:
    """Name the changed files and settings. `with_lines` also shows a small change in full."""
    parts = [_files(run), *_settings(run)]
    if run.kind != "comparison" or not any(parts):
        return Section("edits", [])
    blocks: list[Block] = [Paragraph([Strong("What changed:"), " ", joined(parts, "; "), "."])]
    if with_lines and sum(len(x.removed) + len(x.added) for x in run.hunks) <= FEW_LINES:
        blocks += changed_lines(run.hunks)
    return Section("edits", blocks)


def changed_lines(hunks: list[Hunk]) -> list[Block]:
    """Show the first hunks as a diff, and count the rest."""
    hunks = [hunk for hunk in hunks if hunk.removed or hunk.added]
    lines: list[str] = []
    for index, hunk in enumerate(hunks):
        if len(lines) >= MOST_LINES:
            lines.append(f"… and {counted(len(hunks) - index, 'more changed place')}")
            break
        removed, added = _from_the_difference(hunk)
        room = MOST_LINES // 2 if removed and added else MOST_LINES
        lines.append(f"@@ {one_line(hunk.file, WIDTH)}, line {hunk.line} @@")
        lines += [*_marked("-", removed, room), *_marked("+", added, room)]
    return [Listing("\n".join(lines), "diff")] if lines else []


def place(hunk: Hunk) -> str:
    """Return where a hunk lies, such as `CLAUDE.md:41`."""
    return f"{hunk.file}:{hunk.line}"


def _marked(sign: str, lines: list[str], room: int) -> list[str]:
    shown = [f"{sign} {start_of(line, WIDTH)}" for line in lines[:room]]
    return [*shown, f"{sign} …"] if len(lines) > room else shown


def _from_the_difference(hunk: Hunk) -> tuple[list[str], list[str]]:
    """Drop the start of a long reworded line, so that cutting it keeps the words that changed."""
    if len(hunk.removed) == len(hunk.added) == 1:
        old, new = hunk.removed[0], hunk.added[0]
        differing = (at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
        same = next(differing, min(len(old), len(new)))
        if same > WIDTH // 2:
            start = same - WIDTH // 4
            return [f"…{old[start:]}"], [f"…{new[start:]}"]
    return hunk.removed, hunk.added


def _compared(run: Run) -> list[str]:
    return list(dict.fromkeys(info.name for info in run.variants))


def _files(run: Run) -> Text:
    files = {hunk.file: "changed" for hunk in run.hunks}
    for name in _compared(run):
        if arms := arms_of(run, name):
            files |= changed_files(*arms)
    shown: list[Text] = [
        [Code(path), _where_in(run, path) if how == "changed" else f" ({how})"]
        for path, how in sorted(files.items())[:MOST_FILES]
    ]
    if len(files) > MOST_FILES:
        shown.append(f"and {counted(len(files) - MOST_FILES, 'more file')}")
    return joined(shown)


def _where_in(run: Run, path: str) -> str:
    hunks = [hunk for hunk in run.hunks if hunk.file == path and (hunk.removed or hunk.added)]
    if len(hunks) != 1:
        return f" (in {len(hunks):,} places)" if hunks else ""
    (hunk,) = hunks
    return f" ({'at' if max(len(hunk.removed), len(hunk.added)) == 1 else 'from'} line {hunk.line})"


def _settings(run: Run) -> list[Text]:
    changed: dict[tuple[str, str | None, str | None], list[str]] = defaultdict(list)
    variants = _compared(run)
    for variant in variants:
        if arms := arms_of(run, variant):
            for name, values in changed_settings(run, *arms).items():
                changed[name, *values].append(variant)
    parts: list[Text] = []
    for (name, before, after), where in list(changed.items())[:MOST_SETTINGS]:
        whose: Text = [" of ", names(where)] if len(variants) > 1 else ""
        parts.append([f"the {name}", whose, ", from ", _value(before), " to ", _value(after)])
    if len(changed) > MOST_SETTINGS:
        parts.append(counted(len(changed) - MOST_SETTINGS, "more setting"))
    return parts


def _value(text: str | None) -> Text:
    return Code(text) if text else "the default"
