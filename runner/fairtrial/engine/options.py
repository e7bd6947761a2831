"""What a front asks of a run, besides the config."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fairtrial.config.load import Request
from fairtrial.engine import outfolder
from fairtrial.history.store import Store
from fairtrial.remedies import Front


@dataclass(frozen=True)
class Options:
    request: Request
    out: Path = outfolder.DEFAULT
    jobs: int | None = None
    shard: tuple[int, int] | None = None
    resume: bool = False
    tag: str | None = None
    compare_n: int = 5
    baseline: Path | None = None
    yes: bool = False
    reference: str | None = None
    accepted: bool = False
    history: Store | None = None
    ledger: str | None = None
    """The key of the pull request's ledger in `history`."""
    feeds_trend: bool = False
    merge: Sequence[Path] = ()
    """Shards to start from."""
    notices: Sequence[str] = ()
    quiet_stdout: bool = False
    """For the command line's reporter: print the plan and the progress to stderr."""
    front: Front = "cli"
    plan_only: bool = False
    """Nothing will run, so no variable has to be set and no image is fetched."""


def ledger_of(options: Options, is_comparison: bool) -> str | None:
    """Return the key of the ledger that a run keeps. A suite's ablations share one."""
    if options.request.selection.ablate:
        return "ablation"
    return options.ledger if is_comparison else None
