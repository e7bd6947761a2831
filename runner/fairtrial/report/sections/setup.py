"""What ran, under which rule, and how to run it again."""

import shlex

from fairtrial.advice.change import changed_files, model_of
from fairtrial.guards.text import counted
from fairtrial.records.run import Run, VariantInfo
from fairtrial.report import units
from fairtrial.report.document import (
    Block,
    Code,
    Link,
    Links,
    Listing,
    Paragraph,
    Section,
    Table,
    Text,
    joined,
)
from fairtrial.report.results import Results
from fairtrial.report.sections.spend import BILLING, spending
from fairtrial.report.shells import POWERSHELL, SH, Shell

MOST_TASKS = 10
"""Named in the reproduction command."""
OUT = "fairtrial-out"


def setup(results: Results) -> Section:
    run = results.run
    ran = [variant for variant in run.variants if not variant.skipped]
    blocks: list[Block] = [Table.of([_variant(run, each) for each in ran], 24)] if ran else []
    files = [row for each in ran if each.arm == "head" for row in _files(results, each)]
    if files:
        blocks.append(Table.of(files, limit=24))
    judges = {
        (each.backend, each.model or each.answered_by or "", each.rubric, each.fingerprint)
        for sample in results.samples.values()
        for each in sample.judgements
    }
    rows: list[dict[str, Text]] = [
        {"Judge": backend, "Model": model, "Rubric": rubric, "Rubric id": digest[:8]}
        for backend, model, rubric, digest in sorted(judges)
    ]
    blocks += [Table.of(rows, limit=10)] if rows else []
    return Section("setup", [*blocks, *spending(run)], fold="Models, files, tokens and cost")


def _variant(run: Run, variant: VariantInfo) -> dict[str, Text]:
    return {
        "Variant": Code(variant.name),
        "Arm": variant.arm if run.kind == "comparison" else "",
        "Agent": f"{variant.agent} {variant.agent_version or ''}".strip(),
        "Model": units.model_name(model_of(run, variant), variant.effort),
        "Strategy": "" if variant.strategy == "plain" else variant.strategy,
        "Billing": BILLING[variant.billing],
    }


def _files(results: Results, head: VariantInfo) -> list[dict[str, Text]]:
    """Those that differ between the arms."""
    base = results.variants.get((head.name, "base"))
    if base is None:
        return []
    return [
        {"File": Code(path), "Variant": Code(head.name), "In this change": how}
        for path, how in changed_files(base, head).items()
    ]


def reproduce(run: Run, links: Links) -> Section:
    if not run.selection.config or all(trial.imported_from for trial in run.trials):
        return Section("reproduce", [])
    intro = "From the root of a clone"
    if variables := _variables(run):
        intro += f", with {', '.join(f'`{name}`' for name in variables)} set"
    blocks: list[Block] = [
        Paragraph(f"{intro}:"),
        Listing(_commands(run, links, SH), "sh"),
        Paragraph("In PowerShell:"),
        Listing(_commands(run, links, POWERSHELL), "powershell"),
    ]
    if links.source is None:
        blocks.append(
            Paragraph("`docker build -t fairtrial .` in fairtrial's source makes the image.")
        )
    if run.dirty:
        blocks.append(
            Paragraph("This run had uncommitted changes, so this takes the working tree.")
        )
    alerted = {(alert.task, alert.variant, "head") for alert in run.alerts}
    saved = [t for t in run.trials if t.status == "scored" and t.dir and not t.reused]
    if saved:
        trial = min(saved, key=lambda t: (t.key[:3] not in alerted, t.reward or 0, t.score or 0))
        command = ["fairtrial", "replay", "DIR", trial.dir.rpartition("/")[2]]
        blocks += [
            Paragraph(
                "With this run's output folder as `DIR`, check a saved patch again with no "
                "model, or add `--shell` to look around:"
            ),
            Listing(shlex.join(command)),
        ]
    return Section("reproduce", blocks, fold="Reproduce")


def _variables(run: Run) -> list[str]:
    credentials = [variant.credential or "" for variant in run.variants if not variant.skipped]
    return sorted({name for name in [*credentials, *run.environment] if name.isidentifier()})


def _commands(run: Run, links: Links, shell: Shell) -> str:
    lines = []
    image = links.source or "fairtrial"
    commits = [commit for commit in (run.base_commit, run.head_commit) if commit]
    if links.source and commits:
        # A pull request's test merge is in no clone.
        lines.append(shell.join(["git", "fetch", "origin", *commits]))
    if "://" in image or image.startswith((".", "/")):
        lines.append(f"{shell.build} -t fairtrial {shell.join([image])}")
        image = "fairtrial"
    parts = [
        f"docker run --rm --init -v {shell.folder}",
        f"-v {shell.socket}",
        " ".join(f"-e {name}" for name in [*_variables(run), "FAIRTRIAL_BUILD_NETWORK"]),
        shell.join([image, *_command(run), "--config", run.selection.config, "--out", OUT]),
        *(shell.join(group) for group in _options(run) if group),
    ]
    return "\n".join([*lines, shell.line_break.join(parts)])


def _command(run: Run) -> list[str]:
    choice = run.selection.ablate
    return ["ablate", *choice.parts, "--bound", f"{choice.bound:g}"] if choice else ["run"]


def _options(run: Run) -> list[list[str]]:
    """Narrowed to the tasks and variants in question, where there are any."""
    chosen = run.selection
    findings = (run.alerts or run.suspects or run.improvements)[:MOST_TASKS]
    # Variants that --models and --efforts multiplied have names that the config does not know.
    narrow = findings and not (chosen.models or chosen.efforts)
    options = {
        "--tasks": ",".join(dict.fromkeys([each.task for each in findings] or chosen.tasks)),
        "--variant": ",".join(
            dict.fromkeys([each.variant for each in findings] if narrow else chosen.variants)
        ),
        "--models": ",".join(chosen.models),
        "--efforts": ",".join(chosen.efforts),
        "--attempts": None if chosen.ablate else chosen.attempts,
        "--timeout": chosen.timeout,
        "--judge-model": chosen.judge_model,
    }
    return [
        ["--base", run.base_commit] if run.base_commit and run.kind == "comparison" else [],
        ["--head", run.head_commit] if run.head_commit and not run.dirty else [],
        [word for name, value in options.items() if value for word in (name, str(value))]
        + ["--no-judge"] * chosen.no_judge
        + ["--skill-gain"] * chosen.skill_gain,
    ]


def footer(run: Run, links: Links) -> Section:
    parts: list[Text] = [
        _gate(run) if run.kind == "comparison" and run.trials else "",
        "Local sandbox, with no isolation" if run.sandbox == "local" and run.trials else "",
        f"fairtrial {run.version}".strip(),
        Link("Workflow run", links.run) if links.run else "",
        Link("Transcripts and full report", links.artifact) if links.artifact else "",
    ]
    return Section("footer", [Paragraph(joined(parts, " · "), small=True)])


def _gate(run: Run) -> str:
    gate = run.gate
    if gate.rule == "threshold":
        rule = f"Gate: any drop of {gate.min_drop:.2f}, with no allowance for noise"
    else:
        rule = f"False alarms: at most {gate.false_alarm_rate * 100:g}%"
    if run.budget.trials:
        rule += f" · Budget: {counted(run.budget.trials, 'trial')}"
    return rule
