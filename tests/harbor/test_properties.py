import json
import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from fairtrial.errors import ConfigError
from fairtrial.formats.harbor.files import runnable
from fairtrial.formats.harbor.folder import Context
from fairtrial.formats.harbor.schema import EnvironmentTable, StepTable, TaskFile, VerifierTable
from fairtrial.formats.harbor.task import load_task
from fairtrial.formats.nasde.task import dimensions_fingerprint
from fairtrial.repo.trees import Tree
from tests.harbor.features import task

SECRET = "made-up-host-value"
WORDS = ["", "a", "/a", "..", "\0", "2G", "1e9G", "separate", "allowlist", "${HOST}", "${HOST:-}"]
VALUES = st.recursive(
    st.sampled_from([*WORDS, 0, 1, -1, 0.5, 10**30, True]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["name", "source", "command", "url", "path", "A"]), inner)
    ),
    max_leaves=4,
)
TABLES = {"": TaskFile, "environment.": EnvironmentTable, "verifier.": VerifierTable}
KEYS = [prefix + key for prefix, table in TABLES.items() for key in table.model_fields]
SERVICE_KEYS = ["build", "volumes", "env_file", "environment", "deploy", "image", "security_opt"]


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml(each)}" for key, each in value.items()) + "}"
    return f"[{', '.join(map(toml, value))}]" if isinstance(value, list) else json.dumps(value)


def assert_loads_or_is_refused(files):
    with tempfile.TemporaryDirectory() as root:
        for name, text in (task() | {"environment/Dockerfile": "FROM any\n"} | files).items():
            Path(root, "task", name).parent.mkdir(parents=True, exist_ok=True)
            Path(root, "task", name).write_text(text)
        try:
            loaded = load_task(Tree(Path(root)), "task", Context({"HOST": SECRET}))
        except ConfigError as error:
            assert "task/" in error.cause
        else:
            environment, check = loaded.environment, loaded.steps[0].check
            assert SECRET not in str([environment.env, environment.compose_env, check.env])


@settings(max_examples=150)
@given(st.dictionaries(st.sampled_from(KEYS), VALUES, min_size=1, max_size=2))
def test_any_task_file_loads_or_names_its_fault_and_reads_no_unlisted_variable(keys):
    text = "\n".join(f"{key} = {toml(value)}" for key, value in keys.items())
    assert_loads_or_is_refused({"task.toml": text})


@settings(max_examples=50)
@given(st.sampled_from(list(StepTable.model_fields)), VALUES)
def test_so_does_any_step(key, value):
    text = f"steps = {toml([{'name': 'a', key: value}])}"
    assert_loads_or_is_refused({"task.toml": text, "steps/a/instruction.md": "Go."})


@given(st.sampled_from(["main", "side"]), st.sampled_from(SERVICE_KEYS), VALUES)
def test_so_does_any_compose_service(name, key, value):
    text = json.dumps({"services": {name: {key: value}}})
    assert_loads_or_is_refused({"environment/docker-compose.yaml": text})


@given(
    st.lists(st.text("ab #!é"), min_size=1),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_a_script_is_the_same_however_it_was_saved(lines, ending, encoding):
    saved = "".join(line + ending for line in lines).encode(encoding)
    assert runnable(saved).decode() == "".join(f"{line}\n" for line in lines)


def test_the_dimensions_fingerprint_is_the_one_that_nasde_computes():
    document = {"dimensions": [{"name": "clarity", "max_score": 10, "title": "Café"}]}
    assert dimensions_fingerprint(document) == "1eb31cb4998e"
