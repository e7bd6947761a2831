"""What an imported trial cost."""

from collections.abc import Mapping

from fairtrial.agents.prices import Price, priced
from fairtrial.formats.imported import Imported


def settle_cost(imported: Imported, prices: Mapping[str, Price], reprice: bool) -> None:
    """The source's figure stands, an unknown one included, until someone asks for another."""
    trial = imported.trial
    usage = trial.usage
    if usage.tokens and usage.cost_usd == 0:
        # Agents write 0 for a model that they have no price for.
        usage.cost_usd = None
    if usage.cost_usd is not None:
        usage.priced_by = usage.priced_by or "the agent"
    spellings = {trial.model, f"{trial.provider}/{trial.model}"}
    named = (price for name, price in prices.items() if name in spellings)
    stated = next(named, None) or prices.get((trial.model or "").rpartition("/")[2])
    if reprice or stated or imported.recompute_cost:
        trial.usage = priced(usage, trial.model, {trial.model or "": stated} if stated else {})
