"""A mined task's image: git, the project's own package manager, and its dependencies.

What most commits have in common comes first in the Dockerfile, so that it is built once.
"""

import re
import shlex
from dataclasses import dataclass, field

from fairtrial.config.inline import WORKDIR
from fairtrial.onboarding.ecosystems import (
    NODE,
    PYTHON,
    Ecosystem,
    Read,
    extra_and_group,
    name_for_tests,
    package_json,
    pyproject,
    version_setting,
)

_GIT = (
    "RUN command -v git || (apt-get update -q"
    " && apt-get install -qy --no-install-recommends git ca-certificates"
    " && rm -rf /var/lib/apt/lists/*)"
)
_UV = "RUN command -v uv || python3 -m pip install -q uv"
_VENV = "ENV VIRTUAL_ENV=/opt/venv UV_PROJECT_ENVIRONMENT=/opt/venv PATH=/opt/venv/bin:$PATH"
_PYTEST = "uv pip install -q pytest"
_PNPM_OF_LOCK = {"5": "7", "6": "8"}
_NODE_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
}


@dataclass(frozen=True)
class Toolchain:
    setup: str | None
    tools: list[str] = field(default_factory=list)
    """Lines of a Dockerfile that install the package manager."""
    head_start: str | None = None
    """A command that installs most dependencies from `manifests` alone. It never fails."""
    manifests: list[str] = field(default_factory=list)

    def dockerfile(self, image: str, with_git: bool) -> str:
        """Return the text of the task's Dockerfile."""
        lines = [f"FROM {image}", *([_GIT] if with_git else []), *self.tools]
        if self.manifests:
            lines += [f"WORKDIR {WORKDIR}", f"COPY {' '.join(self.manifests)} ./"]
        if self.head_start:
            lines.append(f"RUN {self.head_start}")
        return "".join(f"{line}\n" for line in lines)


def toolchain(ecosystem: Ecosystem, read: Read) -> Toolchain:
    """Return how one commit of a project is installed."""
    if ecosystem is NODE:
        return _node(read)
    if ecosystem is PYTHON and (managed := _managed_python(read)):
        return managed
    shared = ecosystem.shared_setup(read) if ecosystem.shared_setup else None
    return Toolchain(ecosystem.setup(read), head_start=shared)


def node_manager(read: Read) -> tuple[str, str]:
    """Return a JavaScript project's package manager, and its version if that is known."""
    named = re.match(
        r"(npm|pnpm|yarn|bun)@(\d[\w.-]*)", str(package_json(read).get("packageManager"))
    )
    if named:
        return named[1], named[2]
    name = next((name for lock, name in _NODE_LOCKS.items() if read(lock)), "npm")
    if name == "pnpm":
        lock = re.match(r"lockfileVersion: '?(\d)", read("pnpm-lock.yaml") or "")
        return name, _PNPM_OF_LOCK.get(lock[1] if lock else "", "9")
    if name == "yarn":
        return name, "4" if "\n__metadata:" in (read("yarn.lock") or "") else "1"
    return name, "latest"


def uses_modern_yarn(read: Read) -> bool:
    """Tell whether a project uses Yarn 2 or later, which may keep no node_modules."""
    name, version = node_manager(read)
    return name == "yarn" and version.partition(".")[0] != "1"


def _node(read: Read) -> Toolchain:
    name, version = node_manager(read)
    locks = [lock for lock, manager in _NODE_LOCKS.items() if manager == name and read(lock)]
    if name == "npm" and not NODE.setup(read):
        return Toolchain(None)
    tools = [f"RUN npm install --global --force {name}@{version}"]
    install = f"{name} install --frozen-lockfile" if locks else f"{name} install"
    if name == "npm":  # Unlike `npm ci`, this keeps what is installed already.
        tools, install = [], "npm install --no-audit --no-save"
    elif uses_modern_yarn(read):
        return _modern_yarn(version, read)
    elif name == "pnpm":
        install = f"CI=true {install}"  # Or it may ask before it replaces node_modules.
    setup = f"{install} && {name} rebuild" if name in ("npm", "pnpm") else install
    scripts = " --ignore-scripts" if name in ("npm", "pnpm") else ""
    manifests = ["package.json", *locks, *filter(read, (".npmrc", "pnpm-workspace.yaml"))]
    return Toolchain(setup, tools, f"{install}{scripts} || true", manifests)


def _modern_yarn(version: str, read: Read) -> Toolchain:
    """Corepack would keep Yarn in one user's home, and download it again in an agent's."""
    install = "npm install --global --force @yarnpkg/cli-dist"
    major = version.partition(".")[0]  # A few releases were never published under this name.
    return Toolchain(
        "yarn install",
        [f"RUN {install}@{version} || {install}@{major}"],
        "YARN_IGNORE_PATH=1 YARN_ENABLE_SCRIPTS=0 yarn install || true",
        list(filter(read, ("package.json", "yarn.lock", ".yarnrc.yml"))),
    )


def _managed_python(read: Read) -> Toolchain | None:
    """Return the toolchain of a project that uses uv, Poetry or PDM."""
    settings, (extra, group) = pyproject(read).get("tool", {}), extra_and_group(read)
    if read("uv.lock") or ("uv" in settings and "project" in pyproject(read)):
        words = ["--frozen"] if read("uv.lock") else []
        words += [*(["--extra", extra] if extra else []), *(["--group", group] if group else [])]
        install = shlex.join(["uv", "sync", "-q", *words])
        return Toolchain(
            f"{version_setting(read)}{install} && {_PYTEST}",
            [_UV, _VENV, "ENV UV_LINK_MODE=copy"],
            f"{install} --no-install-workspace || true",
            list(filter(read, ("pyproject.toml", "uv.lock", ".python-version"))),
        )
    if read("poetry.lock") or "poetry" in settings:
        name, package, without_itself = "poetry", "poetry", "--no-root"
        own = settings.get("poetry", {})
        extra = extra or name_for_tests(own.get("extras", {}))
        group = name_for_tests(own.get("group", {}))
        words = [*(["--extras", extra] if extra else []), *(["--with", group] if group else [])]
    elif read("pdm.lock"):
        # That extra pins PDM's own dependencies, whose newest releases can break it.
        name, package, without_itself = "pdm", "'pdm[locked]'", "--no-self"
        words = []  # It installs the groups that the lock has, and refuses any other.
    else:
        return None
    tool = f"RUN UV_TOOL_BIN_DIR=/usr/local/bin uv tool install -q {package}"
    install = shlex.join([name, "install", *words])
    return Toolchain(
        f"{version_setting(read)}{install} && {_PYTEST}",
        [_UV, f"{tool} && uv venv -q /opt/venv", _VENV],
        f"{install} {without_itself} || true",
        list(filter(read, ("pyproject.toml", f"{name}.lock"))),
    )
