"""What an imported trial cost."""

from collections.abc import Mapping

from fairtrial.agents.prices import Price, priced
from fairtrial.formats.imported import Imported
from fairtrial.records.trial import Trial


def settle_cost(imported: Imported, prices: Mapping[str, Price], reprice: bool) -> None:
    """Decide what an imported trial cost.

    The source's figure stands, an unknown one included, until someone asks for another.
    """
    trial = imported.trial
    usage = trial.usage
    if usage.tokens and usage.cost_usd == 0:
        # Agents write 0 for a model that they have no price for.
        usage.cost_usd = None
    if usage.cost_usd is not None:
        usage.priced_by = usage.priced_by or "the agent"
    if stated := _stated_price(trial, prices):
        trial.usage = priced(usage, trial.model, {trial.model or "": stated})
    elif reprice or imported.recompute_cost:
        trial.usage = priced(usage, trial.model, {})


def _stated_price(trial: Trial, prices: Mapping[str, Price]) -> Price | None:
    """Find the price of a trial's model, named with or without its provider."""
    for name, price in prices.items():
        if name in (trial.model, f"{trial.provider}/{trial.model}"):
            return price
    return prices.get((trial.model or "").rpartition("/")[2])
