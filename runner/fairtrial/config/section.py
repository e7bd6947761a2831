"""What every section of fairtrial.yml has in common."""

from typing import Annotated, Any

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    model_validator,
)
from pydantic_core import PydanticCustomError

from fairtrial.config.spelling import suggestion
from fairtrial.config.values import (
    OneOrMore,
    Variable,
)

Texts = OneOrMore[Annotated[str, Field(min_length=1)]]
Env = dict[Variable, Annotated[str, BeforeValidator(lambda value: "" if value is None else value)]]

TEXT, SECTION = "<text>", "<section>"
TextOrSection = Discriminator(lambda value: TEXT if isinstance(value, str) else SECTION)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        """A key with no value counts as left out."""
        if not isinstance(given, dict):
            return given
        for key in given:
            if key not in cls.model_fields:
                details = {"key": key, "fix": suggestion(key, cls.model_fields)}
                raise PydanticCustomError("unknown_key", "unknown key", details)
        return {key: value for key, value in given.items() if value is not None}

    def _at_most_one(self, *keys: str) -> None:
        if len(given := [key for key in keys if getattr(self, key) is not None]) > 1:
            raise ValueError(f"has both `{given[0]}` and `{given[1]}`, and takes one of them")

    def _needs(self, key: str, *others: str) -> None:
        for other in others:
            if getattr(self, other) and not getattr(self, key):
                raise ValueError(f"has `{other}`, which needs `{key}`")
