"""How a project in each language is set up and tested."""

import json
import posixpath
import re
import shlex
import tomllib
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

from fairtrial.config.inline import DEFAULT_IMAGE

Read = Callable[[str], str | None]
"""A project's file by name, or None."""

_TEST_GROUPS = ("test", "tests", "testing", "dev")
_REQUIREMENT = re.compile(r"(\w[\w.-]*)(?: *[\[<>=!~;][^\\\n]*)?")
_REQUIREMENTS = (
    "requirements.txt",
    *(f"requirements{mark}{group}.txt" for mark in "-_/" for group in _TEST_GROUPS),
    *(f"{group}-requirements.txt" for group in _TEST_GROUPS),
    "tests/requirements.txt",
)


@dataclass(frozen=True)
class Ecosystem:
    language: str
    markers: tuple[str, ...]
    suffixes: tuple[str, ...]
    image: str
    runner: str
    setup: Callable[[Read], str | None]
    targets: Callable[[Sequence[str]], list[str]]
    """The runner's arguments for these test files."""
    shared_setup: Callable[[Read], str] | None = None
    """The part of the setup that needs no workspace, which most commits have in common."""

    def command(self, tests: Sequence[str]) -> str:
        return f"{self.runner} {shlex.join(self.targets(tests))}".strip()


def _python_setup(read: Read) -> str:
    project = pyproject(read)
    script = read("setup.py")
    extras = project.get("project", {}).get("optional-dependencies", {})
    declared = (script or "") + (read("setup.cfg") or "")
    extra = next((name for name in _TEST_GROUPS if name in extras or name in declared), None)
    wanted = ["pytest", *_for_tests(project.get("dependency-groups", {}))]
    wanted += [word for name in _REQUIREMENTS if read(name) for word in ("-r", name)]
    if script or "project" in project or "build-system" in project:
        wanted += ["-e", f".[{extra}]" if extra else "."]
    return f"{version_setting(read)}python3 -m pip install -q {shlex.join(wanted)}"


def python_shared_setup(read: Read) -> str:
    """Only a head start: the setup itself then installs whatever is still missing."""
    whole = pyproject(read)
    project = whole.get("project", {})
    wanted = [
        "pytest",
        *project.get("dependencies", []),
        *_for_tests(project.get("optional-dependencies", {})),
        *_for_tests(whole.get("dependency-groups", {})),
        *(line for name in _REQUIREMENTS for line in (read(name) or "").splitlines()),
    ]
    found = (_REQUIREMENT.fullmatch(str(each).partition("#")[0].strip()) for each in wanted)
    # An extra may name the project itself, whose release would hold the answer.
    own = _plain(str(project.get("name")))
    packages = {each[0] for each in found if each and _plain(each[1]) != own}
    return f"python3 -m pip install -q {shlex.join(sorted(packages))} || true"


def _plain(package: str) -> str:
    return re.sub(r"[-_.]", "", package.lower())


def _for_tests(groups: dict[str, list[object]]) -> list[str]:
    group = next((groups[name] for name in _TEST_GROUPS if name in groups), [])
    return [each for each in group if isinstance(each, str)]


def extra_and_group(read: Read) -> tuple[str | None, str | None]:
    """Return the extra and the dependency group that a Python project's tests need."""
    whole = pyproject(read)
    extras = whole.get("project", {}).get("optional-dependencies", {})
    groups = whole.get("dependency-groups", {})
    return name_for_tests(extras), name_for_tests(groups)


def name_for_tests(groups: Collection[str]) -> str | None:
    """Return the one of these extras or groups that tests are likeliest to need."""
    return next((name for name in _TEST_GROUPS if name in groups), None)


def version_setting(read: Read) -> str:
    """Return what goes before an install that takes a version from tags. A workspace has none."""
    text = "".join(read(name) or "" for name in ("pyproject.toml", "setup.py", "setup.cfg"))
    by_git = any(tool in text for tool in ("setuptools_scm", "setuptools-scm", "hatch-vcs"))
    return "SETUPTOOLS_SCM_PRETEND_VERSION=9999 " if by_git else ""


def pyproject(read: Read) -> dict[str, Any]:
    """Return a project's pyproject.toml, which is empty if it cannot be read."""
    try:
        return tomllib.loads(read("pyproject.toml") or "")
    except tomllib.TOMLDecodeError:
        return {}


def package_json(read: Read) -> dict[str, Any]:
    """Return a project's package.json, which is empty if it cannot be read."""
    try:
        found = json.loads(read("package.json") or "{}")
    except ValueError:
        return {}
    return found if isinstance(found, dict) else {}


def _pytest_files(tests: Sequence[str]) -> list[str]:
    return [
        "./" + path if path.startswith("-") else path
        for path in tests
        if path.endswith(".py") and "test" in posixpath.basename(path).replace("conftest", "")
    ]


def _node_setup(read: Read) -> str | None:
    if read("package-lock.json"):
        return "npm ci --no-audit"
    needed = 'ependencies"' in (read("package.json") or "")
    return "npm install --no-audit" if needed else None


def _go_packages(tests: Sequence[str]) -> list[str]:
    packages = {"./" + posixpath.dirname(path) for path in tests if path.endswith("_test.go")}
    return sorted(packages) or ["./..."]


def _cargo_targets(tests: Sequence[str]) -> list[str]:
    names = [posixpath.split(path.removesuffix(".rs")) for path in tests if path.endswith(".rs")]
    if not names or any(folder != "tests" for folder, _ in names):
        return ["--workspace"]
    return [word for _, name in names for word in ("--test", name)]


ECOSYSTEMS = (
    Ecosystem(
        "Python",
        ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "pytest.ini", "tox.ini"),
        (".py",),
        DEFAULT_IMAGE,
        "python3 -m pytest -q",
        _python_setup,
        _pytest_files,
        python_shared_setup,
    ),
    Ecosystem(
        "JavaScript or TypeScript",
        ("package.json",),
        (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".vue", ".svelte"),
        "node:22-slim",
        "npm test",
        _node_setup,
        lambda _: [],
    ),
    Ecosystem(
        "Go",
        ("go.mod",),
        (".go",),
        "golang:1",
        "go test",
        # Compiling the tests once leaves the standard library in the image's build cache.
        lambda _: "go mod download && (go test -run '^$' ./... || true)",
        _go_packages,
    ),
    Ecosystem(
        "Rust",
        ("Cargo.toml",),
        (".rs",),
        "rust:1",
        "cargo test",
        lambda _: "cargo fetch && (cargo test --no-run || true)",
        _cargo_targets,
    ),
)
PYTHON, NODE, _, RUST = ECOSYSTEMS

_OTHER_LANGUAGES = {
    (".cs", ".fs"): (".sln", ".slnx", ".csproj", ".fsproj"),
    (".java", ".kt", ".scala"): ("pom.xml", "build.gradle", "build.gradle.kts", "build.sbt"),
    (".c", ".cc", ".cpp"): ("CMakeLists.txt", "meson.build", "configure.ac"),
    (".rb",): ("Gemfile", ".gemspec"),
    (".php",): ("composer.json",),
    (".swift",): ("Package.swift",),
    (".ex", ".exs"): ("mix.exs",),
    (".dart",): ("pubspec.yaml",),
}
"""The endings of their source files, and those of their project files."""
_STRAY_FILES = 5


def detect(paths: Collection[str]) -> Ecosystem | None:
    """Return the ecosystem of the project file at the top, or None if it is none of ours.

    Between several, or with none, the number of source files decides. A project file with only
    a few stray files to its name, such as a package.json for a formatter, is passed over.
    """
    ours = {each.suffixes: each for each in ECOSYSTEMS}
    endings = Counter(posixpath.splitext(path)[1] for path in paths)
    counts = {each: sum(endings[end] for end in each) for each in (*ours, *_OTHER_LANGUAGES)}
    top, most = {path for path in paths if "/" not in path}, max(counts.values())
    marked = [each.suffixes for each in ECOSYSTEMS if top.intersection(each.markers)]
    marked += [key for key, ends in _OTHER_LANGUAGES.items() if any(p.endswith(ends) for p in top)]
    marked = [each for each in marked if counts[each] > _STRAY_FILES or most < 10 * _STRAY_FILES]
    best = max(marked or counts, key=counts.__getitem__)
    return ours.get(best) if marked or most else None
