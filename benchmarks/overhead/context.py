"""What hearing both arms' first requests adds to a warm comparison, with each real CLI."""

import os
import threading
from collections.abc import Iterator
from functools import partial

from benchmarks.overhead.measuring import Row, Setting
from fairtrial.agents.registry import CLIS
from fairtrial.config.load import Request, load
from fairtrial.config.suite import Suite
from fairtrial.engine.listening import listen
from tests.support.suites import config

INSTRUCTIONS = ("CLAUDE.md", "AGENTS.md", "GEMINI.md")


def measure(setting: Setting) -> Iterator[Row]:
    variants = {name: {"agent": name, "model": cli.default_model} for name, cli in CLIS.items()}
    files = {"fairtrial.yml": config(None, "docker", **variants)}
    project = setting.project("context", files | dict.fromkeys(INSTRUCTIONS, "Be brief.\n"))
    project.write(dict.fromkeys(INSTRUCTIONS, "Be thorough.\n"))
    suite = load(Request(project.path, base="main"), os.environ)
    took = setting.medians(**{name: partial(_hear, suite, name) for name in CLIS})
    figures = ", ".join(f"{name} {seconds:.1f} s" for name, seconds in took.items())
    met = max(took.values()) <= 10
    yield "`context` before a comparison of one variant", figures, "at most 10 s", met


def _hear(suite: Suite, variant: str) -> None:
    """Do all that a comparison does for it, from opening the sandbox to closing it."""
    (found,) = listen(suite, {variant: suite.tasks}, os.environ, threading.Event())
    if "+Be thorough." not in found.diff:
        raise SystemExit(f"The change was not heard from {variant}: {found}")
