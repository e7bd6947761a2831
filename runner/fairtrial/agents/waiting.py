"""Times how long a CLI waits to ask its provider again."""

import math
import threading
import time

from fairtrial.records.failure import Failure


class Waiting:
    """Thread-safe. Waits that overlap, as those of sub-agents can, count once."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._earlier = 0.0
        self._start = self._end = 0.0
        self.reason: Failure | None = None
        """The refusal that began the latest wait."""

    def begin(self, reason: Failure, seconds: float | None = None) -> None:
        """Start a wait. If the CLI does not say how long it is, it lasts until `end`."""
        with self._lock:
            now = time.monotonic()
            if self._end <= now:
                self._earlier += self._end - self._start
                self._start = now
            self._end = max(self._end, math.inf if seconds is None else now + seconds)
            self.reason = reason

    def end(self) -> None:
        """Note that the provider has answered."""
        with self._lock:
            if self._end == math.inf:
                self._end = time.monotonic()

    @property
    def under_way(self) -> bool:
        return self._end > time.monotonic()

    @property
    def seconds(self) -> float:
        """The time spent waiting so far."""
        with self._lock:
            return self._earlier + min(self._end, time.monotonic()) - self._start
