"""What a comparison tried, where it looked hardest, and what it left out."""

from collections import defaultdict

from fairtrial.advice.change import model_of
from fairtrial.guards.text import counted, one_line
from fairtrial.records.change import Aim
from fairtrial.records.run import Run
from fairtrial.report.document import (
    Block,
    Bullets,
    Code,
    Paragraph,
    Section,
    Strong,
    Text,
    joined,
    names,
)
from fairtrial.report.results import Results
from fairtrial.report.sections.edits import place

MOST_AIMS = 3


def tested(results: Results) -> Section:
    """Say in plain words what ran. What could not be tested at all is among the problems."""
    run = results.run
    if not (results.paired and any(row.head.scored for row in results.rows)):
        return Section("tested", [])
    blocks: list[Block] = [Paragraph([Strong("What was tested:"), " ", _trials(results)])]
    if items := [
        *_aims(run),
        *(f"Not run: {words}." for words in left_out(run)),
        *_unanswered(results),
        *_uncovered(run),
    ]:
        blocks.append(Bullets(items))
    return Section("tested", blocks)


def _trials(results: Results) -> Text:
    counts = {"base": 0, "head": 0}
    tasks = set()
    for (task, _, arm), sample in results.samples.items():
        counts[arm] += len(sample.scored)
        if sample.scored:
            tasks.add(task)
    sentence = f" worked on {counted(len(tasks), 'task')}, in {counted(counts['head'], 'trial')}"
    sentence += " with this change"
    if counts["base"]:
        sentence += f" and {counts['base']:,} without it."
    elif results.run.plan and results.run.plan.guides:
        sentence += ". Earlier runs show the results without it."
    else:
        sentence += "."
    if rules := _rules_that_came_up(results):
        sentence += f" The work was also checked against {counted(len(rules), 'rule')}."
    return [_agents(results), sentence]


def _rules_that_came_up(results: Results) -> set[str]:
    return {row.rule.name for row in results.rules if row.head.rate}


def _unanswered(results: Results) -> list[Text]:
    answered = _rules_that_came_up(results)
    rules = [row.rule.name for row in results.rules if row.rule.name not in answered]
    return [["Rules that no trial was seen to keep or break: ", names(rules), "."]] if rules else []


def _agents(results: Results) -> Text:
    if len(results.labels) > 1:
        return ["the coding agents ", names(results.labels, most=4)]
    sample = next(iter(results.samples.values()))
    model = model_of(results.run, results.definition(sample.variant))
    return ["the coding agent ", Code(sample.label), f" ({model})" if model else ""]


def _aims(run: Run) -> list[Text]:
    missed = {each.what for each in run.untested}
    aims = [aim for aim in (run.plan.aims if run.plan else []) if aim.what not in missed]
    distinct = list({(x.what, *x.rules, *x.tasks): x for x in aims}.values())
    items = [_aim(each) for each in distinct[:MOST_AIMS]]
    if rest := distinct[MOST_AIMS:]:
        items.append(["Also looked at closely: the change to ", names(x.what for x in rest), "."])
    return items


def _aim(aim: Aim) -> Text:
    targets: list[Text] = [
        [f"the {noun}{'s' if len(found) > 1 else ''} ", names(found)]
        for noun, found in (("rule", aim.rules), ("task", aim.tasks))
        if found
    ]
    if not targets:
        targets = [["the tasks that use ", Code(aim.what)]]
    return ["Looked closely at ", joined(targets, " and "), ". ", one_line(aim.why)]


def left_out(run: Run) -> list[str]:
    """Count the tasks that a comparison's plan leaves out. A shard plans only its own."""
    if run.plan is None or run.shard or run.kind != "comparison":
        return []
    planned: dict[str, set[str]] = defaultdict(set)
    for each in run.plan.cells:
        planned[each.variant].add(each.task)
    tasks = {task.name for task in run.tasks if not task.quarantined}
    counts = {variant: len(tasks - own) for variant, own in planned.items()}
    if len(set(counts.values())) == 1:
        counts = {"": max(counts.values())}
    return [
        f"{counted(count, 'task')} that this change cannot affect{variant and f' for {variant}'}"
        for variant, count in counts.items()
        if count
    ]


def _uncovered(run: Run) -> list[Text]:
    if not run.uncovered:
        return []
    places = names(map(place, run.uncovered), most=8)
    return [["No rule checks the changed instructions at ", places, ". That fails nothing."]]
