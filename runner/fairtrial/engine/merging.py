"""Joins shards, sweeps or imported runs into one run with one verdict."""

import threading
from collections.abc import Mapping
from dataclasses import replace

from fairtrial.engine import outfolder
from fairtrial.engine.caps import LongerCaps
from fairtrial.engine.checkpoint import belongs_in_trend
from fairtrial.engine.execution import execute
from fairtrial.engine.joining import join
from fairtrial.engine.options import Options
from fairtrial.engine.preparation import prepare
from fairtrial.engine.reporter import Reporter
from fairtrial.engine.saved import request_for
from fairtrial.errors import ConfigError
from fairtrial.history.history import History
from fairtrial.records.run import Run
from fairtrial.remedies import Remedy
from fairtrial.verdict.saved import decide


def merge(
    options: Options, environ: Mapping[str, str], reporter: Reporter, cancel: threading.Event
) -> Run:
    """Merge the folders in `options.merge` into `options.out`.

    The shards of a comparison or an ablation only screen, so merging them runs the other trials,
    with the shards' own commits and choices. Anything else needs no repository.
    """
    out = options.out
    if any(folder.resolve() == out.resolve() for folder in options.merge):
        raise ConfigError(f"{out} is one of the folders to merge.", Remedy.OTHER_FOLDER)
    joined = join(options.merge)
    run = joined.run
    if joined.sharded and (run.kind == "comparison" or run.selection.ablate):
        request = request_for(run, options.request.directory, options.request.config)
        prepared = prepare(replace(options, request=request, tag=run.tag), environ)
        return execute(prepared, reporter, cancel)
    run.front = options.front
    decide(run)
    with outfolder.claimed(out):
        joined.copy_into(out)
        if options.history and run.kind == "sweep":
            history = History(options.history, run.suite)
            caps = LongerCaps(run, history, None)
            caps.settle(run.charges if joined.sharded else {})
            if belongs_in_trend(run):
                history.add(run)
            run.tell(*history.troubles, *caps.notices)
        outfolder.write_all(out, run)
    reporter.finished(run)
    return run
