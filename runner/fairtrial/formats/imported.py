"""One trial of another tool, read but not yet written."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fairtrial.formats.reading import files_under, is_plain_file
from fairtrial.records import folder as names
from fairtrial.records.atif import read_trace
from fairtrial.records.trace import Trace
from fairtrial.records.trial import Trial


@dataclass
class Imported:
    trial: Trial
    """With the source's own names. The importer numbers the attempts."""
    run: str
    """The job or run that it was part of."""
    files: dict[str, Path | str] = field(default_factory=dict)
    """By name in the trial's folder: a file to copy, or the text itself."""
    identity: str = ""
    """The same for two copies of one trial, such as a job's and its export's."""
    trace: Trace | None = None
    recompute_cost: bool = False
    precheck: dict[str, Any] | None = None
    tag: str | None = None
    commit: str | None = None

    def take(self, name: str, *candidates: Path) -> None:
        """Keep the first of these files that exists."""
        for path in candidates:
            if is_plain_file(path):
                self.files[name] = path
                return

    def take_folder(self, name: str, folder: Path) -> None:
        """Keep all the files of a folder, under `name`."""
        for path in files_under(folder):
            self.files[f"{name}/{path.relative_to(folder).as_posix()}"] = path

    def take_trajectory(self, folder: Path, under: str = "") -> None:
        """Keep a folder's trajectory, with the prompt and the answer that it holds."""
        if folder.is_symlink():
            return
        trace = read_trace(folder)
        if trace is None:
            return
        path = folder / names.TRAJECTORY
        self.trace = trace
        self.files[names.TRAJECTORY] = path
        self.files[f"{under}{names.ANSWER}"] = trace.answer
        steps = json.loads(path.read_bytes().decode(errors="replace"))["steps"]
        prompt = next((step.get("message") for step in steps if step["source"] == "user"), None)
        if isinstance(prompt, str):
            self.files[f"{under}{names.PROMPT}"] = prompt
