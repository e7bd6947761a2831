"""Pulls and builds, with the disk watched and a registry's passing failures tried again."""

import os
import time
from typing import IO

from fairtrial.sandbox import company, disk, platforms, registries
from fairtrial.sandbox.base import BuildError
from fairtrial.sandbox.engine import Engine
from fairtrial.sandbox.registries import PlatformError, RegistryError

PAUSES = (1, 3, 10)
"""Seconds before each further try."""
OUTAGE_SECONDS = 60
"""For how long a failure of all tries stands, so that each waiting trial does not repeat them."""


class Maker:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._outages: dict[str, tuple[float, RegistryError]] = {}

    def pull(self, name: str, seconds: float) -> None:
        """Pull an image for the engine's processor, or else for the usual one."""
        what, words = f"the image {name}", ["--quiet", "--", name]
        try:
            self._make(name, what, ["pull", *words], seconds, image=name)
        except PlatformError:
            if self._engine.platform == platforms.USUAL:
                raise
            usual = ["pull", f"--platform={platforms.USUAL}", *words]
            self._make(name, what, usual, seconds, image=name)

    def build(
        self, what: str, tag: str, words: list[str], seconds: float, stdin: IO[bytes] | None = None
    ) -> None:
        """Run `docker build` with these further words."""
        # The older builder would keep a failed step's container, with the proxy's password in it.
        options = [f"--tag={tag}", "--force-rm"]
        if network := self._engine.environ.get("FAIRTRIAL_BUILD_NETWORK"):
            options.append(f"--network={network}")
        options += [f"--build-arg={name}" for name in company.build_proxies(self._engine.environ)]
        self._make(tag, what, ["build", *options, *words], seconds, stdin=stdin)

    def _make(
        self,
        name: str,
        what: str,
        words: list[str],
        seconds: float,
        *,
        image: str | None = None,
        stdin: IO[bytes] | None = None,
    ) -> None:
        if (outage := self._outages.get(name)) and time.monotonic() < outage[0]:
            raise outage[1]
        for pause in (0, *PAUSES):
            time.sleep(pause)
            if stdin:
                os.lseek(stdin.fileno(), 0, os.SEEK_SET)
            try:
                with disk.watching(self._engine, what) as full:
                    return self._engine.docker(what, words, seconds, stdin, full)
            except BuildError as error:
                failure = registries.explained(error, image, self._engine.environ)
            if not isinstance(failure, RegistryError):
                raise failure
        assert isinstance(failure, RegistryError)
        self._outages[name] = time.monotonic() + OUTAGE_SECONDS, failure
        raise failure
