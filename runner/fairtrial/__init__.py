"""Tells you on the pull request whether your coding agents got better or worse.

The names in `__all__` are the public API. docs/python.md describes them.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from fairtrial import aliases

if TYPE_CHECKING:
    from fairtrial.api import open_run, plan, run
    from fairtrial.engine.preview import Preview
    from fairtrial.engine.reporter import Reporter
    from fairtrial.errors import ConfigError, CredentialError, FairtrialError, ServiceError
    from fairtrial.records.run import Run
    from fairtrial.records.trial import Trial

__version__ = "0.1.0"
__all__ = [
    "ConfigError",
    "CredentialError",
    "FairtrialError",
    "Preview",
    "Reporter",
    "Run",
    "ServiceError",
    "Trial",
    "open_run",
    "plan",
    "run",
]

_HOMES = ("errors", "engine.reporter", "records.trial", "records.run", "api")


def __getattr__(name: str) -> object:
    """Import a public name when it is first used, so that `fairtrial --help` stays quick."""
    if name in __all__:
        for home in _HOMES:
            if hasattr(module := import_module(f"fairtrial.{home}"), name):
                return getattr(module, name)
    raise AttributeError(f"module 'fairtrial' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


aliases.install()
