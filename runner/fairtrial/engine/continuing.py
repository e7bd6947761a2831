"""Prepares to go on with the blame of a saved run, whose verdict stays as it is."""

from collections.abc import Mapping
from dataclasses import replace

from fairtrial.engine.consent import no_credentials
from fairtrial.engine.options import Options
from fairtrial.engine.preparation import prepare
from fairtrial.engine.prepared import Prepared
from fairtrial.engine.saved import request_for
from fairtrial.errors import ConfigError
from fairtrial.records.folder import load_run


def prepare_blame(options: Options, environ: Mapping[str, str], trials: int | None) -> Prepared:
    """Load the run in `options.out` with its own commits. It may start `trials` more."""
    saved = load_run(options.out)
    if saved.verdict != "regressed" or saved.shard:
        raise ConfigError(
            f"The run in {options.out} is {'a shard' if saved.shard else saved.verdict}, "
            "so it has no regression to trace.",
            "Name the folder of a comparison that regressed; for shards, the merged one.",
        )
    request = request_for(saved, options.request.directory, options.request.config)
    prepared = prepare(replace(options, request=request, resume=True), environ)
    if prepared.plan.unready:
        raise no_credentials(prepared)
    saved.search_trials, saved.front = prepared.run.search_trials, options.front
    saved.budget = prepared.run.budget
    prepared.run, prepared.only_blame = saved, True
    prepared.room = trials or saved.budget.trials or 0
    return prepared
