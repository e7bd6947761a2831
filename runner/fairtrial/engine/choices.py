"""A user's choices for one run, as the command line and the Python API take them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Annotated

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from fairtrial.config.load import Request
from fairtrial.config.spelling import suggestion
from fairtrial.config.values import duration
from fairtrial.engine import outfolder
from fairtrial.engine.options import Options
from fairtrial.errors import ConfigError
from fairtrial.history.store import FolderStore
from fairtrial.records.run import Selection
from fairtrial.records.searches import AblationChoice
from fairtrial.remedies import Front
from fairtrial.search.ablation import SCREENING

LOCAL_LEDGER = "local"

Place = str | Path
Names = str | Sequence[str]
Count = Annotated[int, Field(ge=1)]


@with_config(ConfigDict(extra="forbid"))
class Choices(TypedDict, total=False):
    """Each is the option of `fairtrial run` that has the same name."""

    config: Place | None
    head: str | None
    variants: Names
    all_variants: bool
    tasks: Names
    models: Names
    efforts: Names
    attempts: Count | None
    timeout: str | float | None
    jobs: Count | None
    shard: tuple[Count, Count] | None
    resume: bool
    history: Place | None
    tag: str | None
    compare_n: Count
    baseline: Place | None
    reference: str | None
    prompt: str | None
    judge_model: str | None
    no_judge: bool
    yes: bool
    skill_gain: bool


def checked(given: object) -> Choices:
    """Return choices that no parser has seen yet. Raises ConfigError for a wrong one."""
    try:
        return TypeAdapter(Choices).validate_python(given)
    except ValidationError as error:
        first = error.errors()[0]
    name = str(first["loc"][0])
    if name not in Choices.__annotations__:
        raise ConfigError(
            f"There is no argument `{name}`.", suggestion(name, Choices.__annotations__)
        )
    raise ConfigError(f"`{name}` cannot be {first['input']!r}.", f"{first['msg']}.")


def options_for(
    directory: str | PathLike[str],
    base: str | None,
    out: str | PathLike[str] | None,
    choices: Choices,
    front: Front,
) -> Options:
    """Turn a user's choices into the engine's options."""
    shard, prompt = choices.get("shard"), choices.get("prompt")
    if not isinstance(base, str | None):
        raise ConfigError(f"`base` cannot be {base!r}.", "Name a branch or a commit.")
    if choices.get("baseline") and base:
        raise ConfigError(
            "A baseline is for sweeps, and a base makes a comparison.", "Give only one."
        )
    if shard and shard[0] > shard[1]:
        raise ConfigError(f"There is no shard {shard[0]} of {shard[1]}.", "Count shards from 1.")
    if prompt is not None and not prompt.strip():
        raise ConfigError("The prompt is empty.", "Say what the agents should do.")
    selection = Selection(
        variants=split_names(choices.get("variants", ())),
        tasks=split_names(choices.get("tasks", ())),
        models=split_names(choices.get("models", ())),
        efforts=split_names(choices.get("efforts", ())),
        attempts=choices.get("attempts"),
        timeout=_seconds(choices.get("timeout"), front),
        judge_model=choices.get("judge_model"),
        no_judge=choices.get("no_judge", False),
        skill_gain=choices.get("skill_gain", False),
    )
    request = Request(
        directory=Path(directory),
        config=_path(choices.get("config")),
        base=base,
        head=choices.get("head"),
        selection=selection,
        prompt=prompt,
        all_variants=choices.get("all_variants", False),
    )
    history = _path(choices.get("history"))
    return Options(
        request=request,
        out=Path(out) if out else Path(directory) / outfolder.DEFAULT,
        jobs=choices.get("jobs"),
        shard=shard,
        resume=choices.get("resume", False),
        tag=choices.get("tag"),
        compare_n=choices.get("compare_n", Options.compare_n),
        baseline=_path(choices.get("baseline")),
        yes=choices.get("yes", False),
        reference=choices.get("reference"),
        history=FolderStore(history) if history else None,
        ledger=LOCAL_LEDGER,
        feeds_trend=True,
        front=front,
    )


def as_ablation(options: Options, choice: AblationChoice) -> Options:
    """Turn the options of a sweep into those of an ablation, which starts with one."""
    selection = options.request.selection
    selection = selection.model_copy(update={"ablate": choice, "attempts": SCREENING})
    return replace(options, request=replace(options.request, selection=selection))


def split_names(names: Names) -> list[str]:
    """Return the names in a text or in several, each of which may list some with commas."""
    texts = [names] if isinstance(names, str) else names
    return [name.strip() for text in texts for name in text.split(",") if name.strip()]


def _path(place: Place | None) -> Path | None:
    return Path(place) if place else None


def _seconds(timeout: str | float | None, front: Front) -> float | None:
    if timeout is None:
        return None
    with suppress(ValueError):
        if (seconds := duration(str(timeout))) > 0:
            return seconds
    name = "--timeout" if front == "cli" else "`timeout`"
    raise ConfigError(f"{name} {timeout!r} is no duration.", "Write it as 600, 90s or 10m.")
