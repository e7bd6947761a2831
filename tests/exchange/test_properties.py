import csv
import io
import json
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from xml.etree import ElementTree

from hypothesis import given, settings
from hypothesis import strategies as st

from fairtrial.engine.importing import import_trials
from fairtrial.formats.choices import Choices
from fairtrial.formats.sources import find_trials
from fairtrial.formats.tables import as_csv, as_junit
from fairtrial.records.failure import Failure
from fairtrial.records.folder import load_run, save_run
from fairtrial.records.run import Run
from fairtrial.records.trial import Trial
from tests.exchange.results import nasde_export, nasde_trial

TEXT = st.text(st.sampled_from("=+-@\t\r\n\x00\x1b ,\"'<&a\ufffe＝"), min_size=1, max_size=6)
ODD = st.sampled_from([None, -1, 1e308, True, "", "../x", "\ud800", [], {}, [None], {"a": None}])
FILES = nasde_trial("job", "a__a", (9, 5), rewards={"reward": 1}) | nasde_export("export", "b__b")
DOCUMENTS = {name: json.loads(text) for name, text in FILES.items() if name.endswith(".json")}
del DOCUMENTS["job/result.json"]


@given(TEXT, TEXT)
def test_any_text_stays_text_in_csv_and_xml(name, detail):
    trial = Trial(task=name, variant=name, error=Failure.of("crash", detail), rewards={name: -1})
    run = Run(id="run", started=datetime.now(UTC), trials=[trial])

    header, row = csv.reader(io.StringIO(as_csv(run), newline=""))

    assert len(header) == len(row)
    assert row.pop() == "-1.0"
    assert not any(cell.lstrip().startswith(tuple("=+-@＝")) for cell in header + row)
    assert ElementTree.fromstring(as_junit(run)).get("errors") == "1"


def _places(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*path, key)
            yield from _places(value[key], (*path, key))


@settings(max_examples=100)
@given(st.sampled_from([place for place in _places(DOCUMENTS) if place[1:]]), ODD)
def test_an_odd_value_costs_at_most_its_own_trial(place, value):
    documents = inner = json.loads(json.dumps(DOCUMENTS))
    for key in place[:-1]:
        inner = inner[key]
    inner[place[-1]] = value
    with tempfile.TemporaryDirectory() as scratch:
        for name, document in documents.items():
            path = Path(scratch, "in", name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(document))
        out, problems = Path(scratch, "out"), []
        found = find_trials([Path(scratch, "in")], problems)
        save_run(out, import_trials(found, out, Choices(), problems)[0])

        assert len(problems) <= 1
        assert len(load_run(out).trials) >= 2 - len(problems)
