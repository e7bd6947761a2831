"""Small configs, and what a variant's agent would find in its workspace."""

import json

from fairtrial.config.load import Request, load
from fairtrial.config.overlay import overlay
from fairtrial.engine.planning import make_plan
from fairtrial.guards.paths import matcher

TASK = {"name": "t", "prompt": "Do it.", "check": "true"}
SHOW_FILES = "find . -name .git -prune -o ! -type d -print | sort | cut -c3-"


def config(task=None, variant=None, **more):
    return {
        "sandbox": "local",
        "tasks": [{**TASK, **(task or {})}],
        "variants": {"v": variant or {"agent": "claude"}},
        **more,
    }


def command(script, **more):
    return {"agent": "command", "command": script, **more}


def suite(repo, environ=None, cwd=".", **request):
    return load(Request(repo.path / cwd, **request), environ or {})


def workspace(loaded, arm="head", variant="v", task=0):
    task = loaded.tasks[task]
    laid = overlay(loaded.variants[arm][variant], task)
    removed = matcher(laid.replaces)
    kept = {path: file for path, file in task.environment.workspace if not removed(path)}
    return {path: file.text for path, file in (kept | laid.files).items()}


def skill(name, body="Steps.", **more):
    fields = "".join(f"{key}: {value}\n" for key, value in more.items())
    return f"---\nname: {name}\ndescription: About {name}\n{fields}---\n{body}\n"


def hook(line, event="PreToolUse"):
    return json.dumps({"hooks": {event: [{"hooks": [{"type": "command", "command": line}]}]}})


def after(repo, edits):
    """Load the comparison of the last commit with these edits, and then undo them."""
    repo.git("checkout", "-q", "--detach")
    head = repo.commit(edits)
    repo.git("checkout", "-q", "main")
    return suite(repo, base="main", head=head)


def is_compared(loaded):
    """Tell whether a run would start agents in both arms."""
    keys = dict.fromkeys(["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"], "made-up-key")
    return any(len(cell.fingerprints) == 2 for cell in make_plan(loaded, keys).cells)


def compared(repo, *paths):
    """Return those of the files whose edit alone is compared."""
    edits = {path: (repo.path / path).read_text() + "\n" for path in paths}
    return [path for path in paths if is_compared(after(repo, {path: edits[path]}))]


def changed_parts(loaded, variant="v"):
    base, head = (loaded.variants[arm][variant].parts for arm in ("base", "head"))
    return {key for key in base | head if base.get(key) != head.get(key)}


def notes(loaded):
    return "\n".join(loaded.notices)


def answers(result):
    return {(t["task"], t["arm"]): result.file(t, "answer.md").strip() for t in result.trials}
