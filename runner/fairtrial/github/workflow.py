"""Talks to the Actions runner: masks, annotations, outputs and the job summary."""

import sys
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Literal

from fairtrial.github.inputs import CREDENTIALS, PREFIX
from fairtrial.guards.redaction import SECRETS, SHORTEST
from fairtrial.guards.text import for_log, one_line
from fairtrial.records.change import Hunk

SUMMARY_CHARACTERS = 250_000
"""A summary over 1 MiB is dropped whole, and a character can take four bytes."""


class Workflow:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ

    def mask_secrets(self, inputs: Collection[str]) -> None:
        """GitHub masks a secret whole, but not the fields inside it, nor a refreshed token.

        The inputs themselves are not repeated: the runner has already printed them, as `***`.
        """

        def mask(secret: str) -> None:
            if secret in inputs:
                return
            # GitHub masks each line wherever it occurs, even one that is only a brace.
            for line in map(str.strip, secret.splitlines()):
                if len(line) >= SHORTEST:
                    _command("add-mask", line)

        if self._environ.get("GITHUB_ACTIONS") == "true":
            SECRETS.watch(mask)
        SECRETS.add(*inputs)

    def warn_of_spread_secrets(self) -> None:
        """Explain the `***` that a secret of indented JSON puts in place of every brace."""
        listed = self._environ.get(f"{PREFIX}PASS_ENV", "").replace(",", " ").split()
        for variable in [*(PREFIX + name for name in CREDENTIALS), *listed]:
            lines = [line.strip() for line in self._environ.get(variable, "").splitlines()]
            if {"{", "["}.intersection(lines):
                name = variable.removeprefix(PREFIX)
                self.annotate(
                    "warning",
                    f"{name} is JSON on several lines. GitHub masks each line of a secret, so "
                    "it hides every brace in this job's log and summary, and may drop outputs. "
                    f"Store it on one line: `jq -c . FILE | gh secret set {name}`.",
                )

    def annotate(self, level: Literal["error", "warning", "notice"], text: str) -> None:
        _command(f"{level} title=fairtrial", for_log(one_line(SECRETS.text(text), 4000)))

    def annotate_line(self, level: Literal["error", "warning"], text: str, lines: Hunk) -> None:
        """Put an annotation beside some lines of the head's file."""
        path = _escaped(for_log(SECRETS.text(lines.file))).replace(":", "%3A").replace(",", "%2C")
        last = lines.line + max(len(lines.added) - 1, 0)
        place = f"file={path},line={lines.line},endLine={last}"
        _command(f"{level} {place},title=fairtrial", for_log(one_line(SECRETS.text(text), 4000)))

    def output(self, **values: object) -> None:
        """Underscores in the names become hyphens, and None is left out."""
        lines = (
            f"{name.replace('_', '-')}={' '.join(str(value).splitlines())}\n"
            for name, value in values.items()
            if value is not None
        )
        self._append("GITHUB_OUTPUT", "".join(lines))

    def summarise(self, markdown: str) -> None:
        self._append("GITHUB_STEP_SUMMARY", SECRETS.text(markdown).rstrip() + "\n\n")

    def _append(self, variable: str, text: str) -> None:
        if path := self._environ.get(variable):
            with Path(path).open("a", encoding="utf-8") as file:
                file.write(text)


def _command(name: str, value: str) -> None:
    sys.stdout.write(f"::{name}::{_escaped(value)}\n")
    sys.stdout.flush()


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
