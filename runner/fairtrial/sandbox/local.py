"""The local sandbox: folders and processes of the runner's machine, with no isolation."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from fairtrial.errors import ConfigError
from fairtrial.files import fingerprint
from fairtrial.once import Once
from fairtrial.sandbox import company, folders
from fairtrial.sandbox.base import (
    Abilities,
    BoxSpec,
    BuildError,
    Image,
    ImageSpec,
    KeyUse,
    Network,
    Route,
    Tool,
)
from fairtrial.sandbox.local_box import WORKSPACE, LocalBox, disk_errors, require_open
from fairtrial.sandbox.processes import Processes

INHERITED = ("PATH", "LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "TZ", "TERM")
CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "PIP_CERT")
PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy")


class LocalSandbox:
    name = "local"
    abilities = Abilities()

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ
        for name in PROXIES:
            company.hide_login(environ.get(name, ""))
        with disk_errors():
            self._root = Path(tempfile.mkdtemp(prefix="fairtrial-")).resolve()
        self._builds = Processes()
        self._images: Once[str, Image] = Once(BuildError)
        self._tools: Once[Tool, Path] = Once(BuildError)
        self._boxes: set[LocalBox] = set()

    def capacity(self) -> tuple[int, int]:
        return os.cpu_count() or 1, os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")

    def unenforced_limits(self) -> list[str]:
        return []  # A suite with limits is refused.

    def image(self, spec: ImageSpec) -> Image:
        key = fingerprint(spec.workspace and spec.workspace.digest, spec.setup)
        return self._images.get(key, lambda: self._prepare(key, spec))

    def base_images(self, spec: ImageSpec, *, fetch: bool) -> dict[str, str]:
        return {}

    def install(self, tool: Tool) -> None:
        self._tool_folder(tool)

    def hold_key(
        self, upstream: str, key: str, network: Network, use: KeyUse | None = None
    ) -> Route:
        return Route(upstream, key)

    @contextlib.contextmanager
    def open(self, spec: BoxSpec) -> Iterator[LocalBox]:
        if spec.compose:
            raise ConfigError("The local sandbox cannot run Compose.", "Use `sandbox: docker`.")
        require_open(spec.network)
        for tool in spec.tools:
            self.install(tool)
        with disk_errors():
            root = Path(tempfile.mkdtemp(prefix="box-", dir=self._root))
            box = LocalBox(root, {**self._inherited(*PROXIES), **spec.env}, self._tool_folder)
        self._boxes.add(box)
        try:
            with disk_errors():
                shutil.copytree(spec.image.workdir, box.workdir, symlinks=True)
            yield box
        finally:
            self._boxes.discard(box)
            box.processes.close()
            with contextlib.suppress(OSError):
                folders.remove(root)

    def close(self) -> None:
        self._builds.close()
        for box in list(self._boxes):
            box.processes.close()
        shutil.rmtree(self._root, ignore_errors=True)

    def _inherited(self, *more: str) -> dict[str, str]:
        names = (*INHERITED, *CERTIFICATES, *more)
        # Each box has a HOME of its own, where rustup finds no toolchain and Go compiles all anew.
        rustup = self._environ.get("RUSTUP_HOME") or f"{self._environ.get('HOME')}/.rustup"
        tools = {"GOCACHE": f"{self._root}/go-build"}
        tools |= {"RUSTUP_HOME": rustup} if Path(rustup).is_dir() else {}
        return tools | {name: self._environ[name] for name in names if name in self._environ}

    def _prepare(self, key: str, spec: ImageSpec) -> Image:
        with disk_errors():
            workdir = folders.make_folder(self._root, f"{key}/{WORKSPACE}")
            folders.write_files(workdir, spec.workspace or ())
            if spec.setup:
                home = folders.make_folder(self._root, f"{key}/home")
                env = {**self._inherited(*PROXIES), "HOME": str(home)}
                argv = ["/bin/sh", "-c", spec.setup]
                self._builds.build("the task's setup", argv, spec.build_seconds, env, workdir)
        return Image(key, str(workdir))

    def _tool_folder(self, tool: Tool) -> Path:
        return self._tools.get(tool, lambda: self._install(tool))

    def _install(self, tool: Tool) -> Path:
        home = Path(self._environ.get("HOME") or self._root)
        cache = Path(self._environ.get("XDG_CACHE_HOME") or home / ".cache", "fairtrial", "tools")
        folder = cache / f"{tool.name}-{fingerprint(tool.version, tool.script)}"
        if folder.is_dir():
            return folder
        if not shutil.which("npm", path=self._environ.get("PATH")):
            raise BuildError(
                f"The local sandbox needs npm to install {tool.name}.",
                "Install Node 22 or later, or use `sandbox: docker`.",
            )
        with disk_errors():
            cache.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".part-", dir=cache) as part:
                filled = self._fill(tool, Path(part), home)
                try:
                    filled.rename(folder)
                except OSError:
                    if not folder.is_dir():  # If it is, another run was first.
                        raise
        return folder

    def _fill(self, tool: Tool, part: Path, home: Path) -> Path:
        prefix = folders.make_folder(part, "prefix")
        settings = [name for name in self._environ if name.lower().startswith("npm_config_")]
        env = {**self._inherited(*PROXIES, *settings), "HOME": str(home), "PREFIX": str(prefix)}
        argv = ["/bin/sh", "-ec", tool.script]
        self._builds.build(f"{tool.name} {tool.version}", argv, tool.seconds, env, part)
        return prefix
