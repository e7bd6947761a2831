"""Reads one case of `claude plugin eval`: a folder with prompt.md, case.yaml or both."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from fairtrial.config.document import Document, Location, parse
from fairtrial.config.evals import CASE_FILES
from fairtrial.config.hidden import ancestors
from fairtrial.config.session import Session
from fairtrial.config.validation import validated
from fairtrial.errors import ConfigError
from fairtrial.files import File
from fairtrial.formats.evals.case import Case, Grader, slug, unique
from fairtrial.formats.evals.graders import rule_keys
from fairtrial.formats.evals.markdown import read_markdown
from fairtrial.formats.evals.mocks import read_mocks
from fairtrial.formats.evals.owners import Owner
from fairtrial.formats.evals.plugin_schema import CaseFile, Execution, FrontMatter, GraderEntry
from fairtrial.guards import limits
from fairtrial.guards.paths import is_contained
from fairtrial.repo.trees import Tree, join

_PROMPT, _CASE = CASE_FILES
_VARIABLE = re.compile(r"EVAL_[A-Z0-9_]*")
_NOT_HONOURED = ("artifact_publish", "growthbook_overrides")


@dataclass
class PluginCase:
    tree: Tree
    folder: str
    top: str
    """The folder of all the plugin's evals."""
    owner: Owner

    @property
    def name(self) -> str:
        """From its place, which no other case has, and which a broken case has too."""
        inside = self.folder.removeprefix(self.top) or posixpath.basename(self.folder)
        return ".".join(filter(None, map(slug, inside.split("/")))) or "case"

    def case(self) -> Case:
        """Raises ConfigError, which names the file and the key."""
        file = self.tree.read(join(self.folder, _CASE), limits.CONFIG_BYTES)
        document = parse(file.data if file else b"", join(self.folder, _CASE))
        written = validated(CaseFile, document, document.data or {})
        if written.context.history_file:
            raise _refusal(document, ["context", "history_file"])
        run = self._execution(written.execution, document)
        entries = [
            *(
                (validated(GraderEntry, document, each, ["graders", n]), document, ["graders", n])
                for n, each in enumerate(written.graders)
            ),
            *self._grader_files(),
        ]
        if not entries:
            raise ConfigError(f"{self.folder} has no graders.", "Add one, as graders/NAME.md.")
        above = [each for each in ancestors(self.folder) if self.top in ancestors(each)]
        session = Session(
            max_turns=run.max_turns,
            tools=tuple(run.allowed_tools),
            denied_tools=tuple(run.disallowed_tools),
            system_prompt=run.append_system_prompt,
            env=run.env,
            mocks=read_mocks(self.tree, above, self.owner),
            model=run.model,
        )
        case = Case(
            self.name,
            run.prompt.strip(),
            self._graders(entries),
            files=self._added_folders(written.context.add_dirs, document),
            seconds=run.timeout_seconds,
            session=session,
            skill_patterns=tuple(
                entry.input_match
                for entry, _, _ in entries
                if entry.tool == "Skill" and entry.input_match
            ),
        )
        return self._with_scaffold(case, written.context.scaffold_script, document)

    def _execution(self, written: Execution, document: Document) -> Execution:
        """Return the prompt and the limits. Those of prompt.md prevail."""
        front, body = read_markdown(self.tree, join(self.folder, _PROMPT))
        over = validated(FrontMatter, front, front.data or {})
        for entry, source, under in ((written, document, ["execution"]), (over, front, [])):
            for key in _NOT_HONOURED:
                if getattr(entry, key) not in (None, "false"):
                    raise _refusal(source, [*under, key])
            for name in entry.env:
                if not _VARIABLE.fullmatch(name):
                    cause = f"{source.where([*under, 'env', name])}: `env` cannot set {name}."
                    raise ConfigError(cause, "Start its name with EVAL_.")
        run = written.model_copy(update=over.model_dump(exclude_unset=True))
        run = run.model_copy(update={"prompt": body or run.prompt})
        if not run.prompt.strip():
            raise ConfigError(f"{self.folder} has no prompt.", f"Write it in {_PROMPT}.")
        return run

    def _grader_files(self) -> Iterator[tuple[GraderEntry, Document, Location]]:
        for path in self.tree.glob(join(self.folder, "graders/*.md")):
            document, body = read_markdown(self.tree, path)
            if document.data is None and posixpath.basename(path).lower() == "readme.md":
                continue
            entry = validated(GraderEntry, document, document.data or {})
            filled = {
                "name": entry.name or posixpath.basename(path).removesuffix(".md"),
                "pattern": entry.pattern or body,
                "criteria": entry.criteria or body,
            }
            yield entry.model_copy(update=filled), document, []

    def _graders(self, entries: list[tuple[GraderEntry, Document, Any]]) -> tuple[Grader, ...]:
        """Those that only the plugin could pass count for nothing, unless there are no others."""
        graders: dict[str, Grader] = {}
        all_are_hints = all(entry.is_with_only for entry, _, _ in entries)
        for number, (entry, document, under) in enumerate(entries, 1):
            name = unique(slug(entry.name or "") or str(number), graders)
            try:
                keys = rule_keys(entry, self._own_file)
            except ConfigError as error:
                cause = f"{document.where(under)}: the grader {name} {error.cause}"
                raise ConfigError(cause, error.remedy) from None
            weight = 0 if entry.is_with_only and not all_are_hints else entry.weight
            summary = entry.criteria if entry.type in ("llm", "baseline") else None
            graders[name] = Grader(name, keys, weight, summary or "")
        return tuple(graders.values())

    def _own_file(self, path: str) -> File | None:
        return self.tree.read(join(self.folder, path)) if is_contained(path) else None

    def _added_folders(self, names: list[str], document: Document) -> dict[str, File]:
        files: dict[str, File] = {}
        for name in names:
            inner = join("", name) if is_contained(name) else ""
            if inner in ("", "graders") or not self.tree.is_dir(join(self.folder, inner)):
                where = document.where(["context", "add_dirs"])
                cause = f"{where}: `add_dirs` names {name}, which is no folder of fixtures."
                raise ConfigError(cause, "Name a folder inside the case's own.")
            found = self.tree.files(join(self.folder, inner))
            files |= {f"{inner}/{path}": file for path, file in found.items()}
        return files

    def _with_scaffold(self, case: Case, script: str | None, document: Document) -> Case:
        if script is None:
            return case
        file = self._own_file(script)
        if file is None:
            where = document.where(["context", "scaffold_script"])
            cause = f"{where}: `scaffold_script` names {script}, which the case's folder lacks."
            raise ConfigError(cause, "Commit it there.")
        # A script may copy fixtures that several cases share.
        top = self.top if ".." in file.text else self.folder
        path = join(self.folder, script).removeprefix(f"{top}/")
        plain = replace(file, data=file.text.replace("\r\n", "\n").encode())
        files = {**self.tree.files(top), path: plain}
        kept = {name: each for name, each in files.items() if not name.startswith("results/")}
        return replace(case, scaffold=path, scaffold_files=kept)


def _refusal(document: Document, key: Location) -> ConfigError:
    return ConfigError(
        f"{document.where(key)}: `{key[-1]}` cannot be honoured.",
        "Run this case with `claude plugin eval`, or take the key out.",
    )
