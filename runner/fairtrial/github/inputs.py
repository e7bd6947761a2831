"""The Action's inputs, which reach the runner as FAIRTRIAL_INPUT_* variables."""

import posixpath
import re
from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PositiveInt, ValidationError

from fairtrial.agents.clouds.variables import TOKEN_HOLDERS
from fairtrial.agents.registry import ACTION_SECRETS
from fairtrial.errors import ConfigError
from fairtrial.files import fingerprint
from fairtrial.guards.redaction import SHORTEST
from fairtrial.records.searches import AblationChoice

PREFIX = "FAIRTRIAL_INPUT_"
DEFAULT_CONFIG = "fairtrial.yml"
MOST_JOBS_IN_A_MATRIX = 256

CREDENTIALS = ACTION_SECRETS
"""Inputs that become the variable of the same name."""


def _names(text: str) -> list[str]:
    return [name.strip() for name in re.split(r"[,\n]", text) if name.strip()]


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)\s*/\s*(\d+)", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise ValueError("it should be I/N, with I from 1 to N, such as 2/4")
    return int(match[1]), int(match[2])


def _commit(text: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", text.lower()):
        raise ValueError("it should be a full commit id, since a name or a short id can be moved")
    return text.lower()


def _ablation(text: str) -> AblationChoice | None:
    if text.lower() == "false":
        return None
    return AblationChoice(parts=[] if text.lower() in ("all", "true") else _names(text))


def _fail_on(text: str) -> str:
    return {"regressed": "regression", "none": "never"}.get(text.lower(), text.lower())


def _doctor(text: str) -> str | None:
    return {"true": "checks", "false": None}.get(text.lower(), text.lower())


Names = Annotated[list[str], BeforeValidator(_names)]


class Inputs(BaseModel):
    model_config = ConfigDict(extra="ignore", frozen=True)

    config: Annotated[str, BeforeValidator(posixpath.normpath)] = DEFAULT_CONFIG
    github_token: str = Field(default="", repr=False)
    uncapped_spend: bool = False
    variants: Names = []
    tasks: Names = []
    models: Names = []
    efforts: Names = []
    attempts: PositiveInt | None = None
    jobs: PositiveInt | None = None
    ablate: Annotated[AblationChoice | None, BeforeValidator(_ablation)] = None
    reference: str | None = None
    tag: str | None = None
    base: str | None = None
    pull_request: PositiveInt | None = None
    commit: Annotated[str | None, BeforeValidator(_commit)] = None
    shards: Annotated[int, Field(ge=1, le=MOST_JOBS_IN_A_MATRIX)] | None = None
    shard: Annotated[tuple[int, int] | None, BeforeValidator(_shard)] = None
    merge: str | None = None
    fail_on: Annotated[
        Literal["regression", "inconclusive", "never"], BeforeValidator(_fail_on)
    ] = "regression"
    accept_label: str = "fairtrial-accept"
    comment: Annotated[Literal["always", "on-change", "never"], BeforeValidator(str.lower)] = (
        "always"
    )
    comment_author: str = "github-actions[bot]"
    name: str | None = None
    data_branch: str = "fairtrial-data"
    upload_artifact: bool = True
    image: str | None = None
    doctor: Annotated[Literal["checks", "calls"] | None, BeforeValidator(_doctor)] = None
    skill_gain: bool = False

    @property
    def key(self) -> str:
        """Names this suite's comment, ledger and artifact, even when its config cannot be read."""
        name = self.name or ("default" if self.config == DEFAULT_CONFIG else self.config)
        plain = re.sub(r"[^A-Za-z0-9_]+", "-", name).strip("-")[:60]
        return plain if plain == name else f"{plain}-{fingerprint(name)[:6]}".lstrip("-")

    @property
    def concludes(self) -> bool:
        """False for a plan or a shard, which leave the comment and the trend to the merge."""
        return not (self.shards or self.shard)


def read_inputs(environ: Mapping[str, str]) -> Inputs:
    given = {
        name.removeprefix(PREFIX).lower(): value.strip()
        for name, value in environ.items()
        if name.startswith(PREFIX) and value.strip()
    }
    try:
        inputs = Inputs.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        problem = first["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        name = str(first["loc"][0])
        raise ConfigError(
            f"The input `{name.replace('_', '-')}` is {given[name]!r}, but {problem}.",
            "Correct it under `with` in the workflow.",
        ) from None
    if sum(map(bool, (inputs.shards, inputs.shard, inputs.merge))) > 1:
        raise ConfigError(
            "The inputs `shards`, `shard` and `merge` exclude each other.",
            "Use each in a job of its own.",
        )
    return inputs


def runner_environ(environ: Mapping[str, str]) -> dict[str, str]:
    """What configs and agents may read: the credentials by their usual names, and no input."""
    kept = {name: value for name, value in environ.items() if not name.startswith(PREFIX)}
    given = {name: environ.get(PREFIX + name, "").strip() for name in CREDENTIALS}
    kept |= {name: value for name, value in given.items() if value}
    token = environ.get(f"{PREFIX}GITHUB_TOKEN", "").strip()
    holders = [name for name, value in kept.items() if len(token) >= SHORTEST and token in value]
    return kept | {TOKEN_HOLDERS: " ".join(holders)} if holders else kept


def secret_inputs(environ: Mapping[str, str]) -> list[str]:
    return [environ.get(PREFIX + name, "").strip() for name in ("GITHUB_TOKEN", *CREDENTIALS)]
