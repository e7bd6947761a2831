"""Commands that run no agent, against the bare import of the libraries; and the install's size."""

import resource
import statistics
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from packaging.requirements import Requirement

from benchmarks.overhead.measuring import Row, Setting, call, fairtrial
from tests.support.suites import config, task

LOCK = Path(__file__).parents[2] / "requirements.lock"


def measure(setting: Setting) -> Iterator[Row]:
    variant = {"agent": "claude", "model": "claude-sonnet-4-6"}
    suite = config([task(f"task-{number}") for number in range(10)], "docker", claude=variant)
    project = setting.project("start-up", {"fairtrial.yml": suite, "CLAUDE.md": "Be brief."})
    project.commit({"README.md": "Only this differs."})
    ours = partial(fairtrial, project, CLAUDE_CODE_OAUTH_TOKEN="made-up-token")
    took = setting.medians(
        imports=partial(call, sys.executable, "-c", "import docker, pydantic, yaml, jinja2, click"),
        help=partial(ours, "--help"),
        plan=partial(ours, "plan"),
        unaffected=partial(ours, "run", "--base", "HEAD~"),
    )
    for name, what in (
        ("help", "`--help`"),
        ("plan", "`plan`"),
        ("unaffected", "An `unaffected` run"),
    ):
        ratio = took[name] / took["imports"]
        figures = f"{took[name]:.2f} s against {took['imports']:.2f} s: {ratio:.1f} times"
        yield f"{what}, against five imports", figures, "at most 3", ratio <= 3
    yield _plan_of_a_large_repository(setting)
    locked = [
        Requirement(line.rstrip("\\ ")) for line in LOCK.read_text().splitlines() if "==" in line
    ]
    count = 1 + sum(not each.marker or each.marker.evaluate() for each in locked)
    yield "Packages installed, fairtrial included", str(count), "at most 50", count <= 50


def _plan_of_a_large_repository(setting: Setting) -> Row:
    """Time a comparison's plan, with git's own time, where one of 200 skills has changed."""
    files: dict[str, object] = {f"src/p{n // 50}/m{n}.py": f"x = {n}\n" for n in range(8_800)}
    prose = "Work through the steps in order, and check each result before the next.\n" * 40
    for n in range(200):
        folder = f"skills/{'linked' if n % 2 else 'published'}/s{n}"
        links = "".join(f"- [Part {part}](references/r{part}.md)\n" for part in range(4))
        header = f"---\nname: s{n}\ndescription: Skill {n}\n---\n"
        files[f"{folder}/SKILL.md"] = f"{header}{links}Read docs/g{n}.md.\n{prose}"
        for part in range(4):
            files[f"{folder}/references/r{part}.md"] = f"See `src/p0/m{part}.py`. {n}\n{prose}"
        files[f"docs/g{n}.md"] = f"[Next](g{(n + 1) % 200}.md)\n{prose}"
    variant = {"agent": "claude", "model": "claude-sonnet-4-6", "skills": "skills/published"}
    suite = config([task(f"task-{number}") for number in range(10)], "docker", claude=variant)
    project = setting.project("large", {**files, "fairtrial.yml": suite, "CLAUDE.md": "docs/g0.md"})
    (project.path / ".claude/skills").mkdir(parents=True)
    for n in range(1, 200, 2):
        (project.path / f".claude/skills/s{n}").symlink_to(f"../../skills/linked/s{n}")
    project.commit()
    project.commit({"skills/published/s0/references/r0.md": "Changed."})
    times = []
    for _ in range(setting.rounds):
        before = _cpu_seconds_of_children()
        fairtrial(project, "plan", "--base", "HEAD~", CLAUDE_CODE_OAUTH_TOKEN="made-up-token")
        times.append(_cpu_seconds_of_children() - before)
    took = statistics.median(times)
    what = "`plan` on 10,000 files, with 200 skills and 100 links"
    return what, f"{took:.2f} CPU seconds", "under 2", took < 2


def _cpu_seconds_of_children() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime
