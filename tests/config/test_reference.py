"""The config's reference page and JSON Schema, against the models."""

import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from fairtrial.config.inline import PROTECTED
from fairtrial.config.json_schema import json_schema
from fairtrial.released.reference import TABLES, table

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/config.md").read_text()
SCHEMA = json.loads((ROOT / "docs/fairtrial.schema.json").read_text())


@pytest.mark.parametrize("heading", TABLES)
def test_a_table_has_every_key_with_its_default(heading):
    rows = table(PAGE, heading)
    fields = TABLES[heading].model_fields
    assert set(rows) == set(fields)
    for key, field in fields.items():
        assert rows[key][1], f"{key} needs a meaning"
        assert field.description, f"{key} needs a description, for editors to show"
        if isinstance(field.default, str | int | float) and field.default:
            assert yaml.safe_load(rows[key][0].strip("`")) == field.default


def test_the_page_lists_the_protected_files():
    assert [pattern for pattern in PROTECTED if f"`{pattern}`" not in PAGE] == []


def test_the_published_schema_is_current():
    fix = "python -m fairtrial.config.json_schema > docs/fairtrial.schema.json"
    assert json.loads(json_schema()) == SCHEMA, fix


def test_the_schema_takes_the_examples_and_refuses_a_slip():
    for path in ROOT.glob("examples/*/fairtrial.yml"):
        jsonschema.validate(yaml.safe_load(path.read_text()), SCHEMA)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"variants": {"v": {"agent": "claude", "modle": "x"}}}, SCHEMA)
