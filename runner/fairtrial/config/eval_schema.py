"""The keys `triggers` and `evals` of fairtrial.yml."""

from typing import Self

from pydantic import Field, model_validator

from fairtrial.config.section import Section
from fairtrial.config.values import OneOrMore, Seconds, Word


class TriggerEntry(Section):
    should: OneOrMore[Word] = Field(default=[], description="Prompts that are for this skill.")
    should_not: OneOrMore[Word] = Field(default=[], description="Prompts that are not.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not (self.should or self.should_not):
            raise ValueError("needs `should` or `should_not`")
        if set(self.should) & set(self.should_not):
            raise ValueError("has the same prompt under `should` and `should_not`")
        return self


class EvalsEntry(Section):
    image: Word | None = Field(default=None, description="The Docker image.")
    setup: str | None = Field(default=None, description="A command run once, and kept in it.")
    timeout: Seconds = Field(default=600, description="The time limit of a case that has none.")
