"""Runs made of records, and the folders that hold them."""

import random
import subprocess
from datetime import UTC, datetime, timedelta

import matplotlib

from fairtrial.records.change import Aim, Hunk, RuledOut
from fairtrial.records.failure import Failure
from fairtrial.records.folder import save_run
from fairtrial.records.history import PastResult, PastRun
from fairtrial.records.judgement import DimensionScore, Judgement
from fairtrial.records.plan import PlannedCell, RunPlan
from fairtrial.records.rules import RuleInfo
from fairtrial.records.run import Run, TaskInfo, VariantInfo
from fairtrial.records.trial import Skills, Trial, trial_dir
from fairtrial.records.usage import Usage
from fairtrial.records.verdict import Finding
from tests.support.command_line import EXECUTABLE, environment

BASE, HEAD = "41d07e3" + "a" * 33, "9f2c1ab" + "b" * 33
NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
DIMENSIONS = ("correctness", "efficiency", "tool_use", "verification")


def trials(task, rewards, variant="claude", arm="head", scores=None, **fields):
    made = []
    for index, reward in enumerate(rewards):
        place = {"task": task, "variant": variant, "arm": arm, "attempt": index + 1}
        made.append(Trial(**place, dir=trial_dir(**place), reward=reward, **fields))
        if scores:
            score = scores[index]
            made[-1].add_judgement(score if isinstance(score, Judgement) else judgement(score))
    return made


def judgement(score, dimensions=None, **fields):
    """`dimensions` maps names to the repeats' scores out of 10."""
    dimensions = dimensions or {name: [score * 10] for name in DIMENSIONS}
    scored = [
        DimensionScore(name=name, max=10, scores=scores, reasons=[f"On {name}."] * len(scores))
        for name, scores in dimensions.items()
    ]
    usual = {"backend": "claude", "model": "claude-opus-4-7", "fingerprint": "c0ffee0123456789"}
    return Judgement(score=score, scores=[score], dimensions=scored, **usual | fields)


def usage(cost, output=250):
    return Usage(input=1000, cache_read=10000, cache_write=100, output=output, cost_usd=cost)


def finding(task="fix-login", variant="claude", metric="reward", **fields):
    usual = {"base": 1, "head": 0, "base_n": 6, "head_n": 6}
    usual["evidence"] = "6/6 on base, 0/6 here"
    return Finding(task=task, variant=variant, metric=metric, **usual | fields)


def sweep(trials, **fields):
    usual = {
        "id": "run-1",
        "version": "1.0.0",
        "started": NOON,
        "seconds": 130,
        "head_commit": HEAD,
        "planned": len(trials),
        "tasks": [TaskInfo(name=name) for name in dict.fromkeys(each.task for each in trials)],
    }
    return Run(trials=trials, **usual | fields)


def comparison(trials, verdict="no-regression-found", **fields):
    return sweep(trials, kind="comparison", base_commit=BASE, verdict=verdict, **fields)


def arms(name="claude", **head):
    usual = {
        "agent": "claude",
        "agent_version": "2.1.0",
        "model": "claude-sonnet-4-6",
        "billing": "subscription",
        "credential": "CLAUDE_CODE_OAUTH_TOKEN",
    }
    return [
        VariantInfo(name=name, arm="base", files={"CLAUDE.md": "1111111aaa"}, **usual),
        VariantInfo(name=name, **usual | {"files": {"CLAUDE.md": "2222222bbb"}} | head),
    ]


def regression(**fields):
    """One task of three breaks."""
    paid = {"billing": "subscription", "usage": usage(0.05), "seconds": 40}
    tail = "FAILED test_login.py::test_redirect - assert 301 == 302"
    made = [
        *trials("fix-login", [1] * 6, arm="base", **paid),
        *trials("fix-login", [0] * 6, check_tail=tail, **paid),
        *trials("add-flag", [1], arm="base", **paid),
        *trials("add-flag", [1], **paid),
        *trials("rename", [1], **paid),
    ]
    return comparison(made, "regressed", **{"alerts": [finding()], "variants": arms()} | fields)


def deleted_rule(rules=2, **fields):
    """A pull request deletes the line that the rule `uv-not-pip` tests."""
    others = {f"rule-{index}": True for index in range(rules - 1)}
    made = []
    for task, answers in (("add-dependency", [False] * 3), ("upgrade", [False, True, None])):
        made += trials(task, [1] * 3, arm="base", rules={"uv-not-pip": True, **others})
        for trial, answer in zip(trials(task, [1] * 3), answers, strict=True):
            trial.rules = {"uv-not-pip": answer, **others}
            if answer is False:
                trial.rule_evidence = {"uv-not-pip": "pip install arrow"}
            made.append(trial)
    why = "CLAUDE.md:41 holds the words that it tests."
    usual = {
        "verdict": "regressed",
        "alerts": [finding("add-dependency", metric="rule", rule="uv-not-pip", head=0.2, head_n=5)],
        "variants": arms(),
        "tasks": [
            TaskInfo(name="add-dependency", prompt="Add a library that parses dates."),
            TaskInfo(name="upgrade", prompt="Upgrade requests."),
        ],
        "rules": [
            RuleInfo(name="uv-not-pip", summary="never runs `pip install`", source=["Use uv"])
        ],
        "hunks": [
            Hunk(file="CLAUDE.md", line=3, removed=["Be brief."], added=["Be very brief."]),
            Hunk(file="CLAUDE.md", line=41, removed=["Use uv, never pip."]),
        ],
        "plan": RunPlan(
            cells=[
                PlannedCell(task=task, variant="claude", fingerprints={"base": "", "head": ""})
                for task in ("add-dependency", "upgrade")
            ],
            aims=[Aim(variant="claude", what="CLAUDE.md:41", why=why, rules=["uv-not-pip"])],
        ),
    }
    return comparison(made, **usual | fields)


def shoot_out(tasks, variants, attempts=3):
    """A judged sweep over three providers, in which dearer variants tend to be better."""
    chance = random.Random(1)
    models = [
        ("sonnet", "anthropic", "claude-sonnet-4-6"),
        ("codex", "openai", "gpt-5.4-codex"),
        ("gemini", "google", "gemini-3.1-pro-preview"),
        ("haiku", "anthropic", "claude-haiku-4-5-20251001"),
        ("mini", "openai", "gpt-5.4-mini"),
        ("opus", "anthropic", "claude-opus-4-7"),
    ]
    made, definitions = [], []
    for index in range(variants):
        (short, provider, model), skills = models[index % 6], ["test-first"] * (index // 6)
        name = "+".join([short, *skills])
        definitions.append(VariantInfo(name=name, provider=provider, model=model, skills=skills))
        for task in range(tasks):
            level = chance.uniform(4, 8.5)
            scores = []
            for _ in range(attempts):
                marks = {x: [round(level + chance.uniform(-1.5, 1.5))] for x in DIMENSIONS}
                scores.append(judgement(sum(x for (x,) in marks.values()) / 40, marks))
            made += trials(
                f"task-{task}",
                [int(each.score > 0.6) for each in scores],
                name,
                scores=scores,
                provider=provider,
                model=model,
                billing="api",
                seconds=level * chance.uniform(5, 20),
                usage=usage(level * chance.uniform(0.01, 0.08), chance.randrange(2000, 30000)),
            )
    return sweep(made, variants=definitions)


def saying(text, paired=True):
    """A run with `text` in every field that an agent, a task or a judge can fill."""
    task, variant = f"t{text}", f"v{text}"
    marks = {f"{index}{text}": [5] for index in range(3)}
    judged = judgement(0.5, marks, model=text, rubric=text, summary=text, left_out=[text])
    for dimension in judged.dimensions:
        dimension.reasons = [text]
    fields = {
        "scores": [judged],
        "model": text,
        "provider": text,
        "check_tail": text,
        "flags": [text],
        "rules": {text: False},
        "rule_evidence": {text: text},
        "failure_modes": [text],
        "usage": usage(0.1).model_copy(update={"priced_by": text}),
        "skills": Skills(installed=[text, f"unused{text}"], used=[text]),
    }
    made = [
        *trials(task, [0], variant, **fields),
        *trials(task, [1], variant, "base", **fields) * paired,
        *trials(task, [1], "other", **fields),
        *trials("broken", [None], variant, status="error", error=Failure.of("crash", text, text)),
    ]
    result = {"task": task, "variant": variant, "model": text, "rewards": [1]}
    found = [finding(task, variant, evidence=text, base_n=0)]
    found.append(finding(task, variant, "rule", rule=text))
    hunks = [Hunk(file=text, removed=[text], added=[text])]
    bound = {"head": 1, "head_n": 4, "floor": 0.5, "drop": 0.5}
    return sweep(
        made,
        kind="comparison" if paired else "sweep",
        verdict="regressed" if paired else "measured",
        variants=arms(variant, files={text: "abc"}, skills=[text], settings={"command": text}),
        trend=[past(1, [result], tag=text)],
        **dict.fromkeys(["alerts", "suspects", "drift", "changes"], found),
        **dict.fromkeys(["notices", "ignored_edits"], (text,)),
        **dict.fromkeys(["suite", "tag", "stopped", "could_have_missed"], text),
        reference=variant,
        tasks=[TaskInfo(name=task, prompt=text, new=True)],
        rules=[RuleInfo(name=text, summary=f"s{text}", source=[text], new=True)],
        hunks=hunks,
        uncovered=hunks,
        plan=RunPlan(aims=[Aim(variant=variant, what=text, why=text, rules=[text], tasks=[task])]),
        ruled_out=[RuledOut(variant=variant, metric="rule", rule=text, **bound)],
    )


def past(day, results, **fields):
    """`results` are the fields of each PastResult."""
    return PastRun(
        id=f"past-{day}",
        time=NOON + timedelta(days=day - 100),
        commit=f"{day}c0de{day}f" * 5,
        results=[PastResult(**{"task": "fix-login", "variant": "claude"} | x) for x in results],
        **fields,
    )


def report(repo, run, *options, files=None):
    """`fairtrial report` on a folder that holds this run. `files` are relative to the folder."""
    out = repo.path / "out"
    save_run(out, run)
    repo.write({f"out/{name}": content for name, content in (files or {}).items()})
    result = repo.fairtrial("report", out, *options)
    assert result.status == 0, result.output
    result.out = out
    return result


def afresh(repo, *args, **env):
    """In a new interpreter, which has imported nothing. It shares this one's font cache."""
    env = environment(repo.home, MPLCONFIGDIR=matplotlib.get_cachedir(), **env)
    command = [EXECUTABLE, *args]
    return subprocess.run(command, cwd=repo.path, env=env, capture_output=True, text=True)
