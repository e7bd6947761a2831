"""What a user of the release e13acfa can type, import and call keeps working."""

import importlib
import json
from pathlib import Path

import pytest

from tests.released import surface

RELEASED = json.loads(Path(__file__).with_name("surface.json").read_text())


def accepts(now, released):
    """Whether every call that fitted the released parameters still fits."""

    def split(text):
        words = text.split()
        end = next((at for at, word in enumerate(words) if word.startswith("*")), len(words))
        return [word.rstrip("=") for word in words[:end]], set(words) - {"*"}

    (old_order, old), (new_order, new) = split(released), split(now)
    kept = all(word in new or f"{word}=" in new for word in old)
    added_are_optional = all(word.endswith("=") or word.startswith("*") for word in new - old)
    return new_order[: len(old_order)] == old_order and kept and added_are_optional


@pytest.mark.parametrize(
    ("now", "fits"),
    [
        ("a b= * c=", True),
        ("a= b= d= * c= e=", True),
        ("a b= c=", True),
        ("a b * c=", False),
        ("b= a= * c=", False),
        ("a b=", False),
        ("a b= * c= d", False),
        ("a * b= c=", False),
    ],
)
def test_the_comparison_of_signatures_tells_a_break_from_an_addition(now, fits):
    assert accepts(now, "a b= * c=") is fits


def test_commands_and_flags():
    now = surface.commands()

    gone = [
        f"{command} {flag}"
        for command, flags in RELEASED["commands"].items()
        for flag in flags
        if flag not in now[command]
    ]
    assert gone == []


def test_config_keys():
    assert set(RELEASED["config"]) - set(surface.config_keys()) == set()


def test_the_actions_inputs_and_outputs():
    now, released = surface.action(), RELEASED["action"]

    assert {name: now["inputs"].get(name, "gone") for name in released["inputs"]} == (
        released["inputs"]
    )
    assert set(released["outputs"]) <= set(now["outputs"])


def test_import_paths_and_signatures():
    broken = []
    for path, names in RELEASED["modules"].items():
        module = importlib.import_module(path)
        for name, released in names.items():
            owner, _, member = name.rpartition(".")
            holder = getattr(module, owner, None) if owner else module
            if owner and holder and member in surface.fields(holder):
                continue
            if not hasattr(holder, member):
                broken.append(f"{path}.{name} is gone")
            elif released is not None:
                now = surface.signature_of(getattr(holder, member))
                if now is None or not accepts(now, released):
                    broken.append(f"{path}.{name}({released}) is now ({now})")
    assert broken == []
