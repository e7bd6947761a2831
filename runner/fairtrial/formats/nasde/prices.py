"""NASDE's pricing.toml."""

from fairtrial.agents.prices import Price
from fairtrial.formats.harbor.folder import Folder
from fairtrial.formats.nasde.schema import PricingFile

PRICING_FILE = "pricing.toml"


def load_prices(folder: Folder, name: str = PRICING_FILE) -> dict[str, Price]:
    """Read a pricing file's prices, by model."""
    return {
        model: Price(
            input=entry.input_per_1m,
            output=entry.output_per_1m,
            cache_read=entry.cached_input_per_1m,
            cache_write=entry.cache_write_per_1m,
            as_of=str(entry.as_of) if entry.as_of else None,
        )
        for model, entry in folder.load(name, PricingFile).models.items()
    }
