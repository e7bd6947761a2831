"""How a project's tests are run, which of them failed, and how to leave those out."""

import posixpath
import re
import shlex
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Protocol

from fairtrial.onboarding.ecosystems import (
    NODE,
    PYTHON,
    RUST,
    Ecosystem,
    Read,
    package_json,
    python_shared_setup,
)
from fairtrial.onboarding.toolchains import node_manager, uses_modern_yarn

FAILED = "fairtrial-failed"
"""Starts the lines in which a survey names what failed."""
PASSED = "fairtrial-passed"
_MOST_LISTED = 60
"""Files or tests that one command may name."""
_CALLS_JEST = re.compile(r"(?:cross-env |npx )?((?:\w+=\S+ +)*)((vitest|jest)(?: [^;|]*)?)")
_PYTEST_SETTINGS = ("pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini")
_MEASURES_COVERAGE = re.compile(r"^addopts *=(?:[^#\n]|(?:#.*)?\n[ \t])*?--cov\b", re.M)
_PYTEST_SUMMARY = "short test summary info"
_NOT_FOR_A_CHECK = re.compile(r" (?:--coverage\S*|--watch\w*|--ui|--ci|watch|dev|(?:--)?run)(?!\S)")


class Runner(Protocol):
    """Where `files` is empty, the whole suite is meant."""

    def runnable(self, paths: Sequence[str]) -> list[str]:
        """Return those test files that hold tests, and not only their data."""

    def everything(self, others: Sequence[str]) -> list[str] | None:
        """Return `files` for all the other tests, or None if they cannot be run at once."""

    def survey(self, files: Sequence[str]) -> str:
        """Return a command that runs each test, whatever fails."""

    def failures(self, files: Sequence[str], output: str) -> set[str]:
        """Return the files, and the tests as FILE::NAME, that `survey` said had failed."""

    def passes(self, output: str) -> set[str] | None:
        """Return the tests that `survey` said had passed, or None if it names none."""

    def check(
        self, files: Sequence[str], failing: Collection[str], passing: Collection[str] = ()
    ) -> str:
        """Return a command that runs all but the failing files and tests."""


def runner_for(ecosystem: Ecosystem | None, command: str | None, read: Read) -> Runner:
    """Return the runner of one commit of a project. `command` is the user's own."""
    if command:
        return FileByFile(lambda files: command.replace("{tests}", shlex.join(files)))
    assert ecosystem
    if ecosystem is PYTHON:
        words = [PYTHON.runner]
        if "pytest-benchmark" in python_shared_setup(read):
            words.append("--benchmark-disable")
        if any(_MEASURES_COVERAGE.search(read(name) or "") for name in _PYTEST_SETTINGS):
            words.append("--no-cov")  # A floor for coverage fails a part of the suite.
        return Pytest(" ".join(words))
    if ecosystem is NODE:
        whole = f"{node_manager(read)[0]} run test"
        if whole == "bun run test" and "test" not in _scripts(read):
            whole = "bun test"
        return _jest_or_vitest(read) or FileByFile(lambda _: whole)
    if ecosystem is RUST:
        return Cargo()
    return FileByFile(ecosystem.command, ecosystem.suffixes)


@dataclass(frozen=True)
class Pytest:
    command: str = PYTHON.runner

    _FAILED = re.compile(
        r"^(?:ERROR|FAILED|SUBFAILED[(\[].*?[)\]]) "
        r"((?:(?! - )[^\[\n])+(?:\[.*?\])?)(?: - .*)?$",
        re.MULTILINE,
    )

    def runnable(self, paths: Sequence[str]) -> list[str]:
        return PYTHON.targets(paths)

    def everything(self, others: Sequence[str]) -> list[str] | None:
        return []

    def survey(self, files: Sequence[str]) -> str:
        options = "-rpsfE --tb=line --color=no --maxfail=0 --continue-on-collection-errors"
        return f"COLUMNS=300 {self.command} {options} {shlex.join(files)}"

    def failures(self, files: Sequence[str], output: str) -> set[str]:
        return set(self._FAILED.findall(output.rpartition(_PYTEST_SUMMARY)[2]))

    def passes(self, output: str) -> set[str] | None:
        _, found, summary = output.rpartition(_PYTEST_SUMMARY)
        return set(re.findall("^PASSED (.*)", summary, re.M)) if found else None

    def check(
        self, files: Sequence[str], failing: Collection[str], passing: Collection[str] = ()
    ) -> str:
        # `--deselect` takes the start of a name, so test_a would take test_ab with it.
        tests = tuple(each for each in failing if "::" in each)
        caught = sorted(each for each in passing if each.startswith(tests) and each not in failing)
        commands = [] if caught and len(caught) == len(passing) else [self._without(files, failing)]
        if caught:
            commands.append(self._without(caught[:_MOST_LISTED], ()))
        return " && ".join(commands)

    def _without(self, files: Sequence[str], failing: Collection[str]) -> str:
        starts = set(failing)
        if len(starts) > _MOST_LISTED:
            starts = {"".join(each.partition("[")[:2]) for each in starts}
        starts = _by_file_if_many(starts)
        words = [file for file in files if file not in starts]
        for start in sorted(starts):
            words.append(f"--deselect={start}" if "::" in start else f"--ignore={start}")
        return f"{self.command} {shlex.join(words)}".strip()


@dataclass(frozen=True)
class Jest:
    """Jest, or Vitest, whose report has the same form."""

    command: str
    is_vitest: bool

    def runnable(self, paths: Sequence[str]) -> list[str]:
        name = re.compile(r"(?:\.(?:test|spec)(?:-d)?|__tests__/[^/]*)\.[cm]?[jt]sx?$")
        return list(filter(name.search, paths))

    def everything(self, others: Sequence[str]) -> list[str] | None:
        return []

    def survey(self, files: Sequence[str]) -> str:
        as_json = "--reporter=json" if self.is_vitest else "--json"
        return (
            "report=$(mktemp -d)/report.json\n"
            f'{self.check(files, ())} {as_json} --outputFile="$report"; status=$?\n'
            f'node -e {shlex.quote(_PRINT_RESULTS)} "$report" {FAILED} {PASSED}; exit $status'
        )

    def failures(self, files: Sequence[str], output: str) -> set[str]:
        return set(re.findall(f"^{FAILED} (.*)", output, re.M))

    def passes(self, output: str) -> set[str] | None:
        return set(re.findall(f"^{PASSED} (.*)", output, re.M)) if PASSED in output else None

    def check(
        self, files: Sequence[str], failing: Collection[str], passing: Collection[str] = ()
    ) -> str:
        failing = _by_file_if_many(set(failing))
        broken = sorted(each for each in failing if "::" not in each)
        words = [file for file in files if file not in broken]
        if words:
            words = words if self.is_vitest else ["--runTestsByPath", *words]
        elif broken and self.is_vitest:
            words = [f"--exclude={file}" for file in broken]
        elif broken:
            words = [_none_of(broken)]
        if titles := sorted({each.partition("::")[2] for each in failing} - {""}):
            words += ["-t", _none_of(titles)]
        return f"{self.command} {shlex.join(words)}".strip()


_PRINT_RESULTS = """\
const [, report, mark, passed] = process.argv;
const files = require(report).testResults;
console.log(passed);
for (const file of files) {
  const path = require("path").relative(".", file.name);
  const failed = file.assertionResults.filter((test) => test.status === "failed");
  if (file.status === "failed" && !failed.length) console.log(`${file.message}\\n${mark} ${path}`);
  for (const test of file.assertionResults) {
    const start = { failed: mark, passed }[test.status];
    const name = [...test.ancestorTitles, test.title].filter(Boolean).join(" > ");
    if (start) console.log(`${start} ${path}::${name}`);
  }
}"""


@dataclass(frozen=True)
class Cargo:
    """Its whole suite has the tests inside source files and their documentation, too."""

    def runnable(self, paths: Sequence[str]) -> list[str]:
        return [path for path in paths if path.endswith(".rs")]

    def everything(self, others: Sequence[str]) -> list[str] | None:
        return []

    def survey(self, files: Sequence[str]) -> str:
        return f"{RUST.command(files)} --no-fail-fast"

    def failures(self, files: Sequence[str], output: str) -> set[str]:
        return self._ending_in("FAILED", output)

    def passes(self, output: str) -> set[str] | None:
        return self._ending_in("ok", output) if "\ntest result: " in output else None

    def check(
        self, files: Sequence[str], failing: Collection[str], passing: Collection[str] = ()
    ) -> str:
        skips = shlex.join(f"--skip={name}" for name in sorted(failing))
        return RUST.command(files) + (f" -- --exact {skips}" if skips else "")

    def _ending_in(self, word: str, output: str) -> set[str]:
        return set(re.findall(rf"^test (.+?)(?: - should panic)? \.\.\. {word}$", output, re.M))


@dataclass(frozen=True)
class FileByFile:
    """Any other command. A failure costs a whole file, or all that the command runs for it."""

    command: Callable[[Sequence[str]], str]
    suffixes: tuple[str, ...] = ("",)

    def runnable(self, paths: Sequence[str]) -> list[str]:
        return [path for path in paths if path.endswith(self.suffixes)]

    def everything(self, others: Sequence[str]) -> list[str] | None:
        return list(others) if others and len(self._commands(others)) <= _MOST_LISTED else None

    def survey(self, files: Sequence[str]) -> str:
        runs = [
            f'sh -c {shlex.quote(command)} </dev/null || failed="$failed {number}"'
            for number, command in enumerate(self._commands(files))
        ]
        return "\n".join([*runs, f'echo; echo "{FAILED}$failed"; test -z "$failed"'])

    def failures(self, files: Sequence[str], output: str) -> set[str]:
        numbers = output.rpartition(FAILED)[2].split()
        groups = enumerate(self._commands(files).values())
        return {file for number, group in groups if str(number) in numbers for file in group}

    def passes(self, output: str) -> set[str] | None:
        return None

    def check(
        self, files: Sequence[str], failing: Collection[str], passing: Collection[str] = ()
    ) -> str:
        return self.command([file for file in files if file not in failing])

    def _commands(self, files: Sequence[str]) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for file in files:
            groups.setdefault(self.command([file]), []).append(file)
        return groups or {self.command([]): []}


def _jest_or_vitest(read: Read) -> Jest | None:
    """Return the part of the test script that runs one of these, without its linters."""
    scripts = _scripts(read)
    names = [name for name in ("test", "test:unit", *sorted(scripts)) if name.startswith("test")]
    for part in (part for name in names for part in str(scripts.get(name)).split("&&")):
        if found := _CALLS_JEST.fullmatch(part.strip()):
            call = f'PATH="$PWD/node_modules/.bin:$PATH" {found[0]}'
            if uses_modern_yarn(read):
                call = f"{found[1]}yarn exec {found[2]}"
            mode = "--run" if found[3] == "vitest" else "--ci"
            return Jest(f"{_NOT_FOR_A_CHECK.sub('', call)} {mode}", found[3] == "vitest")
    return None


def _scripts(read: Read) -> dict[str, object]:
    scripts = package_json(read).get("scripts")
    return scripts if isinstance(scripts, dict) else {}


def _by_file_if_many(failing: set[str]) -> set[str]:
    if len(failing) <= _MOST_LISTED:
        return failing
    return {each.partition("::")[0] for each in failing}


def _none_of(endings: Sequence[str]) -> str:
    """Return a JavaScript pattern for the names that end in none of these."""
    escaped = (re.sub(r"[\\^$.*+?()[\]{}|]", r"\\\g<0>", each) for each in endings)
    # Versions differ in what they put between a group's name and its test's.
    names = "|".join(escaped).replace(" > ", " (?:> )?")
    return f"^(?!(?:.* )?(?:{names})$)"


def related(source: Sequence[str], tests: Sequence[str]) -> list[str]:
    """Return the test files that are named after, or lie beside, these source files."""
    stems = {posixpath.basename(path).partition(".")[0].strip("_").lower() for path in source}
    folders = set(map(posixpath.dirname, source))
    return [
        path
        for path in tests
        if posixpath.dirname(path) in folders or any(stem in path.lower() for stem in stems)
    ][:_MOST_LISTED]
