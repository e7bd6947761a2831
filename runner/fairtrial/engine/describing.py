"""A suite's tasks, rules and change, as a run's records keep them for its reports."""

from fairtrial.config.setup.hunks import hunks
from fairtrial.config.suite import Suite, Task, Variant
from fairtrial.guards.redaction import SECRETS
from fairtrial.records.change import Hunk
from fairtrial.records.parts import skill_stem
from fairtrial.records.rules import RuleInfo
from fairtrial.records.run import TaskInfo

LONGEST_TEXT = 2000
MOST_HUNKS = 200
MOST_LINES = 40


def task_info(task: Task) -> TaskInfo:
    return TaskInfo(
        name=task.name,
        fingerprint=task.definition,
        prompt=_shown(task.steps[0].prompt),
        skill=task.skill,
        new=task.new,
        quarantined=task.quarantined,
    )


def rule_infos(suite: Suite) -> list[RuleInfo]:
    """Describe each rule once, with the tasks that it is asked of."""
    infos: dict[str, RuleInfo] = {}
    for task in suite.tasks:
        for rule in task.rules:
            info = RuleInfo(
                name=rule.name,
                fingerprint=rule.fingerprint,
                summary=rule.summary,
                source=list(rule.source),
                new=rule.new,
            )
            infos.setdefault(rule.name, info).tasks.append(task.name)
    return list(infos.values())


def skill_digests(variant: Variant) -> dict[str, str]:
    """Return a digest for each name that a trace may give a skill. Namesakes share one."""
    digests: dict[str, str] = {}
    for name, skill in sorted(variant.outline.skills.items()):
        digests[skill_stem(name)] = digests.get(skill_stem(name), "") + skill.digest
    return digests


def changed_lines(suite: Suite) -> list[Hunk]:
    """Return the hunks of every variant that both arms have, each once."""
    found = {
        (hunk.file, hunk.line): hunk
        for name, base in suite.variants.get("base", {}).items()
        if (head := suite.variants["head"].get(name)) and head.fingerprint != base.fingerprint
        for hunk in hunks(base.files, head.files)
    }
    return stored_hunks([found[key] for key in sorted(found)])


def stored_hunks(every: list[Hunk]) -> list[Hunk]:
    """Cut hunks down to what a report can show."""
    return [
        hunk.model_copy(
            update={
                "removed": [_shown(line) for line in hunk.removed[:MOST_LINES]],
                "added": [_shown(line) for line in hunk.added[:MOST_LINES]],
            }
        )
        for hunk in every[:MOST_HUNKS]
    ]


def _shown(text: str) -> str:
    return SECRETS.text(text)[:LONGEST_TEXT]
