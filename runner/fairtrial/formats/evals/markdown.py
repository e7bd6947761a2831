"""A Markdown file with YAML front matter."""

import re

from fairtrial.config.document import Document, decode, parse
from fairtrial.guards import limits
from fairtrial.repo.trees import Tree

_FRONT_MATTER = re.compile(r"(---[ \t]*\n(?:.*?\n)??)---[ \t]*(?:\n|\Z)", re.DOTALL)


def read_markdown(tree: Tree, path: str) -> tuple[Document, str]:
    """Return a file's front matter, whose data is None if it has none, and its body."""
    file = tree.read(path, limits.CONFIG_BYTES)
    text = decode(file.data if file else b"", path)
    found = _FRONT_MATTER.match(text)
    front, body = (found[1], text[found.end() :]) if found else ("", text)
    return parse(front.encode(), path), body.strip()
