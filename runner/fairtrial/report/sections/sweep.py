"""Variants side by side."""

from collections import Counter, defaultdict

from fairtrial.guards.text import counted
from fairtrial.report import units
from fairtrial.report.across import Duel
from fairtrial.report.document import (
    Block,
    Bullets,
    Code,
    Paragraph,
    Section,
    Table,
    Text,
    joined,
    names,
)
from fairtrial.report.ranking import Ranking, common_metric
from fairtrial.report.results import Results
from fairtrial.report.samples import Sample
from fairtrial.report.sections.comparison import FIRST_SCREEN, figure, figure_notes, main_metric

OPEN_ROWS = 16


def sweep(results: Results) -> list[Section]:
    rankings = results.rankings
    samples = [sample for each in results.by_task.values() for sample in each]
    table = _results(results, samples)
    overview = []
    if len(results.by_task) > 1:
        overview = _overview(results, rankings, len(samples) <= OPEN_ROWS)
    leaders = _leaders(results)
    folded_table: list[Block] = []
    folded_leaders: list[Block] = []
    if len(samples) > OPEN_ROWS:
        table, folded_table = [], table
    if len(rankings) > FIRST_SCREEN or _has_an_answer(results):
        leaders, folded_leaders = [], leaders
    return [
        Section("results", [*overview, *leaders, *table]),
        Section("leaders", folded_leaders, fold="Leader, fastest and cheapest"),
        Section("tasks", folded_table, f"All {counted(len(results.by_task), 'task')}"),
    ]


def _has_an_answer(results: Results) -> bool:
    return any(duel.clear for duel in results.duels)


def _clear_duel(results: Results, label: str, rival: str | None) -> Duel | None:
    """Return the answer across tasks for two variants, which outweighs the noise of one task."""
    duels = (duel for duel in results.duels if {duel.label, duel.rival} == {label, rival})
    return next((duel for duel in duels if duel.clear), None)


def _agrees_with_the_answer(results: Results, better: str, worse: str) -> bool:
    duel = _clear_duel(results, better, worse)
    return duel is not None and (duel.label == better) == (duel.across.higher > duel.across.lower)


def _overview(results: Results, rankings: dict[str, Ranking], few_rows: bool) -> list[Block]:
    """Counts of tasks, since scores on different tasks cannot be averaged."""
    if few_rows and len(results.labels) < 2:
        return []
    led = Counter(each.leaders[0].label for each in rankings.values() if len(each.leaders) == 1)
    clear = Counter(each.leaders[0].label for each in rankings.values() if each.clear)
    grouped = defaultdict(list)
    for samples in results.by_task.values():
        for sample in samples:
            grouped[sample.label].append(sample)
    rows = []
    for label in sorted(grouped, key=lambda label: -led[label]):
        samples = grouped[label]
        trial = next((each.scored[0] for each in samples if each.scored), samples[0].trials[0])
        rewards = [each.reward.mean for each in samples if each.reward]
        row: dict[str, Text] = {
            "Variant": Code(label),
            "Model": units.model_name(trial.model, trial.effort),
            "Tasks always passed": f"{sum(r >= 1 for r in rewards)} of {len(rewards)}"
            * bool(rewards),
            "Tasks led": str(led[label]) if rankings else "",
            "Led clearly": str(clear[label]) if rankings and not _has_an_answer(results) else "",
            f"Against {results.run.reference}": _tally(results, samples),
        }
        rows.append(row)
    return [Table.of(rows, limit=24)]


def _tally(results: Results, samples: list[Sample]) -> str:
    label = samples[0].label
    if results.references.get(label) == label:
        return "reference"
    if duel := _clear_duel(results, label, results.references.get(label)):
        count = duel.across
        verb = "beats it" if count.higher > count.lower else "loses to it"
        return f"{verb} on {max(count.higher, count.lower):,} of {counted(count.tasks, 'task')}"
    differences = [found for sample in samples if (found := _difference(results, sample))]
    better = sum(change > 0 for change, clear in differences if clear)
    worse = sum(change < 0 for change, clear in differences if clear)
    noise = len(differences) - better - worse
    counts = {"better": better, "worse": worse, "within the noise": noise}
    return ", ".join(f"{count} {word}" for word, count in counts.items() if count)


def _difference(results: Results, sample: Sample) -> tuple[float, bool] | None:
    """From the reference variant, and whether it is more than noise."""
    reference = results.samples.get((sample.task, results.references.get(sample.label, ""), "head"))
    if reference is None or reference is sample:
        return None
    metric = common_metric([sample, reference])
    change = sample.change_from(reference, metric)
    if change is None:
        return None
    better, worse = (sample, reference) if change > 0 else (reference, sample)
    apart = sample.measured(metric).differs_from(reference.measured(metric))
    return change, apart or _agrees_with_the_answer(results, better.label, worse.label)


def _results(results: Results, samples: list[Sample]) -> list[Block]:
    judged = any(sample.score for sample in samples)
    rewarded = main_metric(samples) == "reward"
    priced = any(trial.usage.tokens for each in samples for trial in each.scored)
    new = {task.name for task in results.run.tasks if task.new}
    rows: list[dict[str, Text]] = []
    for sample in samples:
        trial = (sample.scored or sample.trials)[0]
        used = sample.mean(lambda trial: trial.usage.tokens)
        row: dict[str, Text] = {
            "Task": [Code(sample.task), " (new)" * (sample.task in new)],
            "Variant": Code(sample.label) if len(results.labels) > 1 else "",
            "Model": units.model_name(trial.model, trial.effort) * (len(results.by_task) == 1),
            "Reward": figure(sample, "reward") * rewarded,
            "Judge": figure(sample, "score") * judged,
            f"Against {results.run.reference}": _against(_difference(results, sample)),
            "Time": "" if sample.seconds is None else units.duration(sample.seconds),
            "Tokens": "" if used is None else units.tokens(used),
            "Cost": units.measure("cost", sample.cost) * (priced or sample.cost is not None),
        }
        rows.append(row)
    notes = ["Time, tokens and cost are means per trial.", *figure_notes(samples)]
    if len({trial.provider for each in samples for trial in each.scored}) > 1:
        notes.append("Tokens compare only within a provider.")
    if any(row[f"Against {results.run.reference}"] for row in rows):
        notes.append("Differences are in the judge's score where there is one, else in the reward.")
    return [Table.of(rows), Paragraph(" ".join(notes), small=True)] if rows else []


def _against(difference: tuple[float, bool] | None) -> str:
    if difference is None:
        return ""
    change, clear = difference
    return units.signed(change) + ("" if clear or abs(change) < 0.005 else " (within noise)")


def _leaders(results: Results) -> list[Block]:
    rankings = results.rankings
    rows: list[dict[str, Text]] = [
        {
            "Task": Code(task),
            "Leader": _winners(ranking.leaders),
            "Fastest": _winners(ranking.fastest),
            "Cheapest": _winners(ranking.cheapest),
        }
        for task, ranking in rankings.items()
    ]
    sentences: list[Text] = [
        ["On ", Code(task), ", ", _trade_off(results, each)] for task, each in rankings.items()
    ]
    return [Table.of(rows), Bullets(sentences, limit=None)] if rows else []


def _winners(samples: list[Sample]) -> Text:
    listed = names((sample.label for sample in samples), most=2)
    return ["tie: ", listed] if len(samples) > 1 else listed


def _trade_off(results: Results, ranking: Ranking) -> Text:
    if len(ranking.leaders) > 1 or ranking.runner_up is None:
        return _level(ranking)
    leader, second = ranking.leaders[0], ranking.runner_up
    margin = leader.change_from(second, ranking.metric) or 0
    lead = f"leads by {margin:.2f}" if margin >= 0.005 else "leads on a tie-break"
    prices = [
        _ratio(leader.cost, ranking.cheapest[0].cost, "the cheapest's cost")
        if ranking.cheapest
        else "",
        _ratio(leader.seconds, ranking.fastest[0].seconds, "the fastest's time")
        if ranking.fastest
        else "",
    ]
    clear = ranking.clear or _agrees_with_the_answer(results, leader.label, second.label)
    parts: list[Text] = [
        [Code(leader.label), " ", lead],
        "" if clear else "within the noise",
    ]
    if any(prices):
        parts.append("at " + " and ".join(filter(None, prices)))
    if (leader.change_from(second, "reward") or 0) < 0:
        parts.append(["but passes the check less often than ", Code(second.label)])
    return [joined(parts), "."]


def _level(ranking: Ranking) -> Text:
    edges: list[Text] = [
        [Code(best[0].label), f" is the {word}"]
        for word, best in (("fastest", ranking.fastest), ("cheapest", ranking.cheapest))
        if len(best) == 1 and best[0] in ranking.leaders
    ]
    level: Text = [names(sample.label for sample in ranking.leaders), " are level"]
    return [joined([level, joined(edges, " and ")], "; "), "."]


def _ratio(leaders: float | None, least: float | None, what: str) -> str:
    if leaders is None or not least or leaders / least < 1.05:
        return ""
    return f"{leaders / least:.1f}× {what}"
