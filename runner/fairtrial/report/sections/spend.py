"""What the run cost, and who pays."""

from collections import defaultdict

from fairtrial.guards.text import counted
from fairtrial.records.base import Billing
from fairtrial.records.run import Run
from fairtrial.records.trial import Trial
from fairtrial.records.usage import Usage, known_sum
from fairtrial.report import units
from fairtrial.report.document import Block, Code, Paragraph, Table, Text

BILLING = {"subscription": "subscription", "api": "API", "none": ""}


def spend(run: Run) -> str:
    """Such as "agents $1.20 (subscription, API equivalent), judge $0.30"."""
    fresh = [trial for trial in run.paid_trials if not trial.reused]
    agents = _amount([usage for trial in fresh for usage in _agent_usage(trial)])
    judge = _amount([usage for trial in fresh for usage in trial.judge_usage])
    agent_mode, judge_mode = _mode({trial.billing for trial in fresh}), _mode({run.judge_billing})
    parts = []
    if agents or agent_mode:
        same = judge and judge_mode == agent_mode
        parts.append(f"agents {agents or 'cost unknown'}{'' if same else agent_mode}")
    if judge:
        parts.append(f"judge {judge}{judge_mode}")
    return ", ".join(parts)


def _mode(modes: set[Billing]) -> str:
    if {"subscription", "api"} <= modes:
        return " (part subscription, at its API equivalent; part API billing)"
    if "subscription" in modes:
        return " (subscription, API equivalent)"
    return " (API billing)" if "api" in modes else ""


def spending(run: Run) -> list[Block]:
    groups: dict[tuple[str, str, str], list[Usage]] = defaultdict(list)
    judges: dict[tuple[str, str, str], list[Usage]] = defaultdict(list)
    for trial in run.paid_trials:
        if not trial.reused:
            model = units.model_name(trial.model or trial.answered_by, trial.effort)
            groups[trial.variant, model, BILLING[trial.billing]] += _agent_usage(trial)
            for each in trial.judgements:
                judges[
                    f"{each.backend} judge", each.model or "", BILLING[run.judge_billing]
                ].append(each.usage)
            judges["judge, for rules", "", BILLING[run.judge_billing]] += trial.question_usage
    parts = [*groups.items(), *judges.items()]
    rows = [_row(*key, usages) for key, usages in parts if _amount(usages)]
    blocks: list[Block] = [Table.of(rows, limit=30)] if rows else []
    sources = sorted(
        {usage.priced_by for _, usages in parts for usage in usages if usage.priced_by}
    )
    if rows:
        prices = f" Prices: {'; '.join(sources)}." if sources else ""
        note = "Retries are included and reused trials are not. Tokens compare within a provider."
        blocks.append(Paragraph(note + prices, small=True))
    return blocks


def _agent_usage(trial: Trial) -> list[Usage]:
    return [trial.usage, trial.retry_usage] if trial.retry_usage else [trial.usage]


def _amount(usages: list[Usage], unknown: str = "cost unknown") -> str:
    """Return the cost, or nothing if no model was used. An unpriced model is unknown, not free."""
    known = known_sum(usage.cost_usd for usage in usages)
    unpriced = sum(bool(usage.tokens) and usage.cost_usd is None for usage in usages)
    if known is None:
        return unknown if unpriced else ""
    rest = f" plus {counted(unpriced, 'unpriced run')}" if unpriced else ""
    return units.dollars(known) + rest


def _row(who: str, model: str, billing: str, usages: list[Usage]) -> dict[str, Text]:
    total = Usage.total(usages)
    counts = {
        "Input": total.input,
        "Cache read": total.cache_read,
        "Cache write": total.cache_write,
        "Output": total.output,
    }
    return {
        "Spent by": Code(who),
        "Model": model,
        "Billing": billing,
        **{name: "–" if n is None else units.tokens(n) for name, n in counts.items()},
        "Cost": _amount(usages, "unknown"),
    }
