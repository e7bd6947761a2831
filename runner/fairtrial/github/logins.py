"""Gives the runner's `docker` command the job's registry logins."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from fairtrial.guards.redaction import SECRETS
from fairtrial.sandbox.logins import portable_logins

LOGINS = "FAIRTRIAL_DOCKER_LOGINS"
"""The text of the job's Docker config.json."""


@contextmanager
def with_registry_logins(environ: Mapping[str, str]) -> Iterator[dict[str, str]]:
    """Give the variables with the logins moved to a file, so that no config can read them."""
    kept = {name: value for name, value in environ.items() if name != LOGINS}
    config, secrets = portable_logins(environ.get(LOGINS, ""))
    if not secrets:
        yield kept
        return
    SECRETS.add(*secrets)
    with tempfile.TemporaryDirectory(prefix="fairtrial-", ignore_cleanup_errors=True) as folder:
        Path(folder, "config.json").write_text(config)
        yield kept | {"DOCKER_CONFIG": folder}
