"""Writes a document as HTML, with no list or table cut short."""

from markupsafe import Markup

from fairtrial.guards.text import printable
from fairtrial.report.document import (
    Block,
    Bullets,
    Code,
    Heading,
    Link,
    Listing,
    Paragraph,
    Picture,
    Strong,
    Table,
    Text,
    spans,
)


def inline(text: Text) -> Markup:
    return Markup().join(map(_span, spans(text)))


def block(content: Block) -> Markup:
    match content:
        case Heading():
            return _tag("h1", inline(content.text))
        case Paragraph():
            return _tag("p", inline(content.text), "small" if content.small else "")
        case Bullets():
            items = Markup().join(_tag("li", inline(item)) for item in content.items)
            return _tag("ul", items, "warning" if content.warning else "")
        case Table():
            return _table(content)
        case Listing(language="diff"):
            return diff(content.text)
        case Listing():
            return _tag("pre", printable(content.text))
        case Picture():
            return Markup('<img src="{}" alt="{}">').format(content.url, content.description)


def diff(text: str) -> Markup:
    """Return a diff with its added and removed lines marked."""
    styles = {"+": "added", "-": "removed", "@": "hunk"}
    lines = (_tag("span", x, styles.get(x[:1], "")) for x in printable(text).splitlines())
    return _tag("pre", Markup("\n").join(lines))


def _span(span: str | Code | Strong | Link) -> str:
    match span:
        case Code():
            return _tag("code", printable(span.text))
        case Strong():
            return _tag("strong", inline(span.text))
        case Link():
            return Markup('<a href="{}">{}</a>').format(span.url, span.text)
        case str():
            return printable(span)


def _table(table: Table) -> Markup:
    styles = ["number" if table.is_numeric(column) else "" for column in range(len(table.header))]
    rows = (
        _tag("tr", Markup().join(_tag(tag, inline(x), styles[i]) for i, x in enumerate(row)))
        for tag, row in [("th", table.header), *(("td", row) for row in table.rows)]
    )
    return _tag("div", _tag("table", Markup("\n").join(rows)), "scroll")


def _tag(name: str, content: str, style: str = "") -> Markup:
    """Escapes `content` unless it is Markup."""
    attribute = f' class="{style}"' if style else ""
    return Markup(f"<{name}{attribute}>{Markup.escape(content)}</{name}>")
