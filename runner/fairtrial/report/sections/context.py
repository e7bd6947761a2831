"""What the model receives: for the comment, for `fairtrial context` and for a fork's summary."""

from collections.abc import Iterator

from fairtrial.guards.text import counted, one_line
from fairtrial.records.context import Context, VariantContext
from fairtrial.records.run import Run
from fairtrial.records.units import tokens
from fairtrial.report.document import (
    Block,
    Bullets,
    Code,
    Heading,
    Listing,
    Paragraph,
    Section,
    Strong,
    Table,
    Text,
    names,
)

MOST_NAMES = 50
MOST_ROWS = 30
_ESTIMATES = "Tokens are estimates, at four bytes each."
_NOT_KNOWN = (
    "No request was captured, so this is only what the files hold. Not known: which files it sends "
    "and where it cuts them, which skills keep their description, its tools, and whether its "
    "hooks and servers start."
)


def context(run: Run) -> Section:
    """Return the fold that shows how the first request differs between the arms."""
    blocks: list[Block] = []
    for each in run.contexts:
        if each.base and not (each.base.problem or each.head.problem):
            blocks += [Paragraph([Strong([Code(each.variant), ":"]), " ", _totals(each)])]
            blocks += [*_tables(each, MOST_ROWS), *_diff(each)]
    if blocks:
        blocks.append(Paragraph(_ESTIMATES, small=True))
    return Section("context", blocks, fold="What the model receives")


def losses(run: Run) -> list[Text]:
    """Return a bullet for the files that the head's CLIs cut, and the descriptions they drop."""
    return [
        [*bullet, " (", Code(each.variant), ")."]
        for each in run.contexts
        for bullet in _losses(each.head)
    ]


def account(each: VariantContext, *, compared: bool, rows: int | None = None) -> list[Block]:
    """Return all that is known of one variant. With a base, it is what differs."""
    head = each.head
    blocks: list[Block] = [Heading([Code(each.variant), ": ", _totals(each)])]
    if head.problem or (each.base and each.base.problem):
        blocks.append(Paragraph(_NOT_KNOWN))
    if compared and not each.base:
        blocks.append(Paragraph("It is new, or the same on the base."))
    blocks += [*_tables(each, rows), *_diff(each)]
    bullets: list[Text] = [
        [Strong(["Never reaches the model: the change to ", Code(found.what), "."]), " ", found.why]
        for found in each.untested
    ]
    bullets += [[*bullet, "."] for bullet in (*_losses(head), *_remarks(each))]
    bullets += _failures(each)
    blocks += [Bullets(bullets, limit=rows)] if bullets else []
    return [*blocks, Paragraph(_ESTIMATES, small=True)]


def _totals(each: VariantContext) -> Text:
    base, head = each.base, each.head
    model: list[Text] = [Code(head.model)] if head.model else ["the CLI's default model"]
    if head.tokens is None:
        return model
    if base and base.model and base.model != head.model:
        model += [", in place of ", Code(base.model), ","]
    text: list[Text] = [*model, f" gets about {tokens(head.tokens)} tokens with every request"]
    if base and base.tokens is not None and base.tokens != head.tokens:
        text.append(f", {_signed(head.tokens - base.tokens)} against the base")
    return [*text, "."]


def _sources(arm: Context) -> dict[str, int]:
    """Return the tokens of each part of a request."""
    found = {file.path: file.tokens for file in arm.files}
    found |= {f"skill {skill.name}": skill.tokens for skill in arm.skills if skill.tokens}
    if arm.tokens is not None:
        rest = arm.tokens - arm.tool_tokens - sum(found.values())
        found |= {"tools": arm.tool_tokens, "the CLI's own text, and hooks": max(0, rest)}
    return found


def _tables(each: VariantContext, limit: int | None) -> list[Block]:
    after = _sources(each.head)
    rows: list[dict[str, Text]]
    if each.base is None:
        rows = [{"From": Code(name), "Tokens": f"{count:,}"} for name, count in after.items()]
    elif (each.base.tokens is None) != (each.head.tokens is None):
        rows = []
    else:
        before = _sources(each.base)
        pairs = {name: (before.get(name, 0), after.get(name, 0)) for name in {**before, **after}}
        rows = [
            {
                "From": Code(name),
                "Before": f"{old:,}",
                "After": f"{new:,}",
                "Change": _signed(new - old),
            }
            for name, (old, new) in pairs.items()
            if old != new
        ]
    return [Table.of(rows, limit)] if rows else []


def _diff(each: VariantContext) -> list[Block]:
    if not each.base or each.base.problem or each.head.problem:
        return []
    if not each.diff:
        later = "" if each.unreached else " It can still reach the model later in a trial."
        return [Paragraph(f"The first request is the same with and without this change.{later}")]
    hidden = each.diff_lines - len(each.diff)
    more = [f"… and {counted(hidden, 'more line')}"] if hidden > 0 else []
    return [Listing("\n".join([*each.diff, *more]), "diff")]


def _losses(arm: Context) -> Iterator[list[Text]]:
    for file in arm.files:
        if file.cut_at:
            where = f" The CLI stops reading it at line {file.cut_at:,} of {file.lines:,}"
            yield [Strong(["Cut short: ", Code(file.path), "."]), where]
    for state, how in (("none", "with no description"), ("cut", "with the description cut")):
        if found := arm.skills_with(state):
            title = f"{len(found):,} of {counted(len(arm.skills), 'skill')} listed {how}:"
            yield [Strong(title), " ", names(found, MOST_NAMES)]


def _remarks(each: VariantContext) -> Iterator[list[Text]]:
    head = each.head
    if head.tokens is not None and not head.files:
        yield ["No instruction file is sent"]
    if head.need_network:
        yield ["Left out, since they need a network: ", names(head.need_network, MOST_NAMES)]
    if head.unsent:
        yield ["Not loaded by this CLI: ", names(head.unsent)]
    if unlisted := head.skills_with("unlisted"):
        yield ["Skills that are not offered at the start: ", names(unlisted, MOST_NAMES)]
    if each.base is None or each.base.problem or head.problem:
        tools = {"Tools": head.tools}
    else:
        tools = {
            "New tools": [name for name in head.tools if name not in each.base.tools],
            "Tools that are gone": [name for name in each.base.tools if name not in head.tools],
        }
    for title, found in tools.items():
        if found:
            yield [f"{title}: ", names(found, MOST_NAMES)]


def _failures(each: VariantContext) -> Iterator[Text]:
    for failure in each.head.load_failures:
        was_started = failure.kind in ("mcp", "plugin") and not each.head.problem
        offline = " It had no network." if was_started else ""
        detail = one_line(failure.detail).rstrip(".")
        title = Strong(["Failed to load: ", Code(failure.title), "."])
        yield [title, f" {detail}." if detail else "", offline]


def _signed(count: int) -> str:
    return f"{count:+,}".replace("-", "−")
