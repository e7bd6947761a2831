"""Writes a mined task as a folder, and lists such folders in the config."""

import posixpath
import re
import tempfile
from pathlib import Path

import yaml

from fairtrial.config.document import decode, parse
from fairtrial.config.tasks import TASK_FILE
from fairtrial.errors import ConfigError
from fairtrial.files import File
from fairtrial.onboarding.mining import DOCKERFILE, Proposal
from fairtrial.records.folder import write_atomically


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", text, "|" if "\n" in text else None)


_Dumper.add_representer(str, _Dumper.represent_text)


def write_task(proposal: Proposal, root: Path, place: str, workspace: str, commit: str) -> None:
    """`place` and `workspace` are paths from the root. The folder appears whole or not at all."""
    entry, files = dict(proposal.entry), dict[str, File]()
    if "commit" not in entry:
        entry |= {"tests": "tests"} | ({"solution_files": "solution"} if proposal.solution else {})
        files |= {f"tests/{path}": file for path, file in proposal.tests.items()}
        files |= {f"solution/{path}": file for path, file in proposal.solution.items()}
    up = posixpath.relpath(f"/{workspace}", f"/{place}")
    if proposal.dockerfile:
        entry["dockerfile"] = DOCKERFILE
    if proposal.manifests:
        entry["context"] = up
    if workspace:
        entry["workspace"] = up
    notes = [f"From commit {commit}. The prompt was made of its message: read it over."]
    notes += [f"Warning: {' '.join(warning.split())}" for warning in proposal.warnings]
    text = "".join(f"# {note}\n" for note in notes)
    text += yaml.dump(entry, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1000)
    files[TASK_FILE] = File(text.encode())
    if proposal.dockerfile:
        files[DOCKERFILE] = proposal.dockerfile
    target = root / place
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=target.parent) as scratch:
        partial = Path(scratch, "task")
        for path, file in files.items():
            write_atomically(partial / path, file.data)
            (partial / path).chmod(0o755 if file.executable else 0o644)
        partial.rename(target)


def add_pattern(config: Path, pattern: str) -> bool:
    """Adds one line to `tasks` and keeps all else. False if the file's layout does not allow it."""
    raw = config.read_bytes()
    text = decode(raw, config.name)
    item = f"- {yaml.safe_dump([pattern], allow_unicode=True, width=1000)[2:].strip()}\n"
    found = re.search(
        r"^tasks:( *\[ *\])? *(#.*)?\n(?=(?:\s*#.*\n|\s*\n)*( *- )?)", text + "\n", re.M
    )
    if found:
        indent = found[3][:-2] if found[3] else "  "
        line = found[0].replace(found[1] or "\0", "")
        edited = text[: found.start()] + line + indent + item + text[found.end() :]
    else:
        edited = f"{text.rstrip()}\ntasks:\n  {item}"
    before = parse(raw, config.name).data
    try:
        after = parse(edited.encode(), config.name).data
    except ConfigError:
        return False
    if after != {**before, "tasks": [pattern, *(before.get("tasks") or [])]}:
        return False
    write_atomically(config, edited.replace("\n", "\r\n") if b"\r\n" in raw else edited)
    return True
