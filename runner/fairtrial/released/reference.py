"""The released reader of the config's reference page."""

import re

from fairtrial.config import schema as models

TABLES: dict[str, type[models.Section]] = {
    "Top level": models.ConfigFile,
    "Tasks": models.TaskEntry,
    "Variants": models.VariantEntry,
    "Judge": models.JudgeEntry,
    "Budget": models.BudgetEntry,
    "Gate": models.GateEntry,
}
_ROW = re.compile(r"^\| `(\w+)` \|([^|]*)\|(.*)\|$", re.MULTILINE)
_LINK = re.compile(r"\[([^\]]*)\]\([^)]*\)")


def table(page: str, heading: str) -> dict[str, tuple[str, str]]:
    """Read each key's default and meaning from a table of the reference page."""
    section = _LINK.sub(r"\1", page.split(f"\n## {heading}\n")[1].split("\n#")[0])
    return {key: (usual.strip(), meaning.strip()) for key, usual, meaning in _ROW.findall(section)}
