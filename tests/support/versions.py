"""Runs the tests on other versions of the CLIs: FAIRTRIAL_TEST_VERSIONS="codex=1.2.3 pi=4.5.6"."""

import copy
import os


def chosen():
    return dict(each.split("=") for each in os.environ.get("FAIRTRIAL_TEST_VERSIONS", "").split())


def applied_to(config):
    """The config, with the chosen version in each variant and judge that names none."""
    config = copy.deepcopy(config) if chosen() else config
    variants = config.get("variants")
    for entry in [*(variants.values() if isinstance(variants, dict) else ()), config.get("judge")]:
        if isinstance(entry, dict) and (version := chosen().get(str(entry.get("agent")))):
            entry.setdefault("version", version)
    return config
