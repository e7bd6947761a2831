"""Refuses, or asks, before a run that cannot start or that could surprise its payer."""

from fairtrial.engine.prepared import Prepared
from fairtrial.engine.preview import bills_api
from fairtrial.engine.reporter import Reporter
from fairtrial.errors import ConfigError, CredentialError
from fairtrial.remedies import Remedy

LONG_RUN_SECONDS = 30 * 60
MANY_TRIALS = 100
"""With no budget, and no history to time them by, more than these are asked about."""

_DECLINED = "Stopped before anything was spent."


def require_credentials(prepared: Prepared) -> None:
    """Raise CredentialError if the judge, or every variant of a sweep, has no credential.

    A comparison goes on without a variant that has none, and ends `incomplete`.
    """
    plan = prepared.plan
    if plan.unready and not plan.is_comparison and not plan.logins:
        raise no_credentials(prepared)
    if plan.judge_unready and plan.ready_variants:
        raise CredentialError(
            f"The judge is not ready. {plan.judge_unready.cause}", plan.judge_unready.remedy
        )


def no_credentials(prepared: Prepared) -> CredentialError:
    """Return one error that names every variant without a credential."""
    unready = prepared.plan.unready
    return CredentialError(
        "\n".join(f"Variant {name} is not ready. {error.cause}" for name, error in unready.items()),
        "\n".join(dict.fromkeys(error.fix for error in unready.values())),
    )


def require_consent(prepared: Prepared, reporter: Reporter) -> None:
    """Ask before a run that bills a key with no cap, or that will take long."""
    if prepared.options.yes or not (prepared.will_spend and prepared.plan.ready_variants):
        return
    if bills_api(prepared.run) and prepared.caps.usd_limit is None:
        require_consent_to_bill(reporter)
    elif (warning := _on_its_size(prepared)) and reporter.confirm(warning) is False:
        raise ConfigError(_DECLINED)


def _on_its_size(prepared: Prepared) -> str | None:
    """Return a warning about a run that will take long, or much of a subscription."""
    cast, budget = prepared.forecast, prepared.run.budget
    if cast.expected_seconds is not None:
        is_long = cast.expected_seconds > LONG_RUN_SECONDS
        return "This run may take over 30 minutes." if is_long else None
    has_budget = prepared.caps.usd_limit is not None or budget.minutes or budget.trials
    if cast.expected_trials > MANY_TRIALS and not has_budget:
        return f"This starts {cast.expected_trials:,} trials, and has no budget."
    return None


def require_consent_to_bill(reporter: Reporter) -> None:
    """Raise ConfigError unless somebody agrees to API billing with no cap."""
    warning = "This bills an API key, and has no budget in dollars."
    answer = reporter.confirm(warning)
    if answer is None:
        raise ConfigError(warning, Remedy.SET_A_BUDGET)
    if not answer:
        raise ConfigError(_DECLINED)
