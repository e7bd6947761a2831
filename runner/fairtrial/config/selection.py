"""The command line's choice of tasks, variants, models and efforts."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import product

from fairtrial.agents import registry
from fairtrial.config.spelling import suggestion
from fairtrial.config.suite import Variant
from fairtrial.errors import ConfigError
from fairtrial.files import fingerprint
from fairtrial.records.run import Selection

_NO_MODEL = ("oracle", "nop")


def chosen(wanted: Sequence[str], names: Collection[str], noun: str) -> list[str]:
    """The names that were asked for, outright or by a shell pattern, in their own order."""
    found = set()
    for each in wanted:
        matches = [each] if each in names else [n for n in names if fnmatchcase(n, each)]
        if not matches:
            raise ConfigError(f"There is no {noun} named {each}.", suggestion(each, names))
        found.update(matches)
    return [name for name in names if name in found]


def prepared(variant: Variant) -> Variant:
    """With the CLI's version and its spelling of the model, which enter the fingerprint here."""
    settings = registry.find(variant.settings.agent).prepare(variant.settings)
    model = [settings.model, settings.effort, settings.version]
    core = variant.layout.settings and fingerprint(variant.layout.settings, model)
    frame = variant.outline.frame and fingerprint(variant.outline.frame, model)
    return replace(
        variant,
        settings=settings,
        outline=replace(variant.outline, frame=frame),
        fingerprint=fingerprint(variant.fingerprint, model),
        layout=replace(variant.layout, settings=core),
    )


def expanded(variants: Mapping[str, Variant], selection: Selection) -> dict[str, Variant]:
    """Each variant with each model and effort that its agent accepts."""
    result = {}
    refusals: dict[tuple[str | None, str | None], ConfigError] = {}
    accepted = set()
    for variant in variants.values():
        if variant.settings.agent in _NO_MODEL:
            result[variant.name] = prepared(variant)
            continue
        for choice, candidate in _candidates(variant, selection):
            try:
                result[candidate.name] = prepared(candidate)
                accepted.add(choice)
            except ConfigError as error:
                refusals.setdefault(choice, error)
    for choice, refusal in refusals.items():
        # A variant picked by its expanded name leaves the other models to variants not picked.
        if choice not in accepted and not (accepted and "@" in "".join(selection.variants)):
            raise refusal
    return result


def _candidates(
    variant: Variant, selection: Selection
) -> Iterator[tuple[tuple[str | None, str | None], Variant]]:
    models: list[str | None] = list(dict.fromkeys(selection.models))
    efforts: list[str | None] = list(dict.fromkeys(each.lower() for each in selection.efforts))
    for model, effort in product(models or [None], efforts or [None]):
        labels = [str(value) for value, of in ((model, models), (effort, efforts)) if len(of) > 1]
        settings = replace(
            variant.settings,
            model=model or variant.settings.model,
            effort=effort or variant.settings.effort,
        )
        name = "@".join([variant.name, *labels])
        yield (model, effort), replace(variant, name=name, settings=settings)
