"""What a pull request changed for one variant, and which of its lines bear on a finding."""

import re
from collections import Counter

from fairtrial.records.base import Arm
from fairtrial.records.change import Hunk
from fairtrial.records.run import Run, VariantInfo
from fairtrial.records.verdict import Finding

_MODEL_SETTING = re.compile(r"""(?:^|[{,])\s*"?model"?\s*[:=]\s*["']([^"']+)["']""")


def arms_of(run: Run, variant: str) -> tuple[VariantInfo, VariantInfo] | None:
    """Return a variant as the base and the head define it, if both do."""
    arms = {info.arm: info for info in run.variants if info.name == variant}
    return (arms["base"], arms["head"]) if len(arms) == 2 else None


def changed_files(base: VariantInfo, head: VariantInfo) -> dict[str, str]:
    """Return `added`, `removed` or `changed` for each file under test that differs."""
    found = {}
    for path in sorted({*base.files, *head.files}):
        if path not in base.files:
            found[path] = "added"
        elif path not in head.files:
            found[path] = "removed"
        elif base.files[path] != head.files[path]:
            found[path] = "changed"
    return found


def changed_settings(
    run: Run, base: VariantInfo, head: VariantInfo
) -> dict[str, tuple[str | None, str | None]]:
    """Return each setting that differs, with its value in the base and in the head."""
    before, after = _settings(base), _settings(head)
    if not (base.model and head.model):
        models = model_of(run, base), model_of(run, head)
        if all(models) or _models_in_files(run, head, "base") != _models_in_files(
            run, head, "head"
        ):
            before["model"], after["model"] = models
    return {
        name: (before.get(name), after.get(name))
        for name in {**before, **after}
        if before.get(name) != after.get(name)
    }


def model_of(run: Run, info: VariantInfo) -> str | None:
    """Return the model that the config names, or that answered, or that a changed file names."""
    if info.model:
        return info.model
    answered = Counter(
        trial.answered_by
        for trial in run.trials
        if trial.answered_by and (trial.variant, trial.arm) == (info.name, info.arm)
    )
    if answered:
        return answered.most_common(1)[0][0]
    return next(iter(_models_in_files(run, info, info.arm)), None)


def hunks_of(run: Run, variant: str) -> list[Hunk]:
    """Return the changed lines of one variant's files."""
    files = {path for info in run.variants if info.name == variant for path in info.files}
    return [hunk for hunk in run.hunks if hunk.file in files or not files]


def hunks_behind(run: Run, finding: Finding) -> list[Hunk]:
    """Return the changed lines that point at a finding's rule or task. There may be none."""
    places = [
        aim.what
        for aim in (run.plan.aims if run.plan else [])
        if aim.variant == finding.variant
        if (finding.rule in aim.rules if finding.rule else finding.task in aim.tasks)
    ]
    sources = [words for rule in run.rules if rule.name == finding.rule for words in rule.source]
    return [
        hunk
        for hunk in hunks_of(run, finding.variant)
        if any(_lies_at(hunk, place) for place in places) or any(_says(hunk, x) for x in sources)
    ]


def _lies_at(hunk: Hunk, place: str) -> bool:
    """Return whether a hunk holds a line such as `CLAUDE.md:41`, or is in a file or folder."""
    path, _, line = place.rpartition(":")
    if path == hunk.file and line.isdecimal():
        return hunk.line <= int(line) < hunk.line + max(len(hunk.added), 1)
    return f"{hunk.file}/".startswith(f"{place.rstrip('/')}/")


def _says(hunk: Hunk, words: str) -> bool:
    sides = (" ".join(" ".join(lines).split()) for lines in (hunk.removed, hunk.added))
    return any(" ".join(words.split()) in side for side in sides)


def _models_in_files(run: Run, info: VariantInfo, arm: Arm) -> list[str]:
    """Return the models that the changed lines of a variant's settings files name in one arm."""
    return [
        found[1]
        for hunk in hunks_of(run, info.name)
        if hunk.file.endswith((".json", ".jsonc", ".toml"))
        for line in (hunk.removed if arm == "base" else hunk.added)
        if (found := _MODEL_SETTING.search(line))
    ]


def _settings(info: VariantInfo) -> dict[str, str | None]:
    named = {
        "agent": info.agent,
        "model": info.model,
        "effort": info.effort,
        "CLI version": info.agent_version,
        "strategy": info.strategy,
    }
    others = {name: text for name, text in info.settings.items() if name != "version"}
    return {**others, **named}
