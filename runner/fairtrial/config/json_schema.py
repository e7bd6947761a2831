"""The JSON Schema for editors. `python -m fairtrial.config.json_schema` prints it."""

import json

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from fairtrial.config import schema as models


class _AsTyped(GenerateJsonSchema):
    """Accepts what the reader does: one value for a list, and `2024` or `true` as text."""

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        return {**super().str_schema(schema), "type": ["string", "number", "boolean"]}

    def list_schema(self, schema: core_schema.ListSchema) -> JsonSchemaValue:
        listed = super().list_schema(schema)
        return {"anyOf": [listed, listed["items"]]}

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def json_schema(page: str = "") -> str:
    """Return the schema, described by the models' own fields. `page` is not used."""
    schema = models.ConfigFile.model_json_schema(schema_generator=_AsTyped)
    header = {"$schema": _AsTyped.schema_dialect, "title": "fairtrial.yml"}
    return json.dumps({**schema, **header}, indent=2, sort_keys=True)


if __name__ == "__main__":
    print(json_schema())
