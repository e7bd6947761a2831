"""Names for imported tasks and variants, under which different things stay apart."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from fairtrial.formats.harbor.task import short_name
from fairtrial.formats.imported import Imported


def rename_tasks(found: Sequence[Imported]) -> None:
    """Name tasks as `fairtrial run` does, unless two organisations share a name."""
    full = {each.trial.task for each in found}
    owners = Counter(short_name(name) for name in full if "/" in name)
    for each in found:
        name = each.trial.task
        if each.trial.imported_from in ("harbor", "nasde") and owners[short_name(name)] == 1:
            each.trial.task = short_name(name)


def tell_variants_apart(found: Sequence[Imported], trait: Callable[[Imported], str | None]) -> None:
    """Add a trait to a variant's name wherever trials of that name differ in it."""
    seen: dict[str, set[str]] = defaultdict(set)
    for each in found:
        seen[each.trial.variant].add(trait(each) or "")
    for each in found:
        if len(seen[each.trial.variant]) > 1 and trait(each):
            each.trial.variant += f"@{trait(each)}"
