"""Turns a task's Compose overlay into a project that needs no file of the runner's machine."""

import json
import os
import posixpath
import re
import tempfile
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fairtrial.errors import ConfigError
from fairtrial.files import Bundle, File, fingerprint
from fairtrial.guards.capture import Capture
from fairtrial.guards.limits import MB
from fairtrial.guards.text import one_line
from fairtrial.sandbox import compose_rules, folders
from fairtrial.sandbox.archives import Entry
from fairtrial.sandbox.base import Command, Compose, Limits
from fairtrial.sandbox.engine import Engine, Json
from fairtrial.sandbox.images import ImageInfo, Images

MAIN = "main"
BUILD_SECONDS = 1800
_LOGS = {"VERIFIER_LOGS": "verifier", "AGENT_LOGS": "agent", "ARTIFACTS": "artifacts"}


@dataclass
class Project:
    config: Json
    """As Compose resolved it, so with each `$` doubled."""
    copies: dict[str, list[Entry]] = field(default_factory=lambda: defaultdict(list))
    """By service: the task's own files, in place of the mounts that named them."""


class Resolver:
    def __init__(self, engine: Engine, images: Images, plugin: str, compose: Compose) -> None:
        self._engine = engine
        self._images = images
        self._plugin = plugin
        self._compose = compose

    def resolve(self, image: ImageInfo, limits: Limits) -> Project:
        with tempfile.TemporaryDirectory(prefix="fairtrial-") as folder:
            self._root = Path(folder).resolve()
            self._context = folders.make_folder(self._root, "environment")
            folders.write_files(self._context, self._compose.context)
            _drop_links_out_of(self._context)
            project = Project(self._config(image, limits))
            self._check(project.config)
            for name, service in project.config["services"].items():
                service["image"] = image.id if name == MAIN else self._image(service).id
                for key in ("build", "pull_policy", "platform"):
                    service.pop(key, None)
                project.copies[name] += self._take_mounts(project.config, service)
                project.copies[name] += self._take_configs(project.config, service)
        return project

    def _config(self, image: ImageInfo, limits: Limits) -> Json:
        """The plugin is run by itself, since `docker` would need variables that must not show."""
        base = self._root / "base.json"
        base.write_text(json.dumps({"services": {MAIN: {"image": image.name}}}))
        files = [f"--file={base}", f"--file={self._context / self._compose.file}"]
        options = ["--project-name=fairtrial", f"--project-directory={self._context}", *files]
        options += [f"--env-file={path}" for path in self._env_files()]
        output, errors = bytearray(), Capture(8192)
        command = Command(
            [self._plugin, *options, "config", "--format=json"],
            60,
            self._variables(image, limits),
            stdout=output.extend,
            stderr=errors.write,
        )
        if self._engine.programs.run(command, self._context).status:
            said = errors.text().replace(f"{self._context}/", "")
            lines = [line for line in said.splitlines() if "level=warning" not in line]
            reason = one_line(" ".join(lines))
            raise ConfigError(f"Compose cannot read {self._compose.file}: {reason}.", "Correct it.")
        config: Json = json.loads(output)
        return config

    def _env_files(self) -> list[Path]:
        """A task's variables stay out of the plugin's own environment: one may be LD_PRELOAD."""
        given, own = self._root / "given.env", self._context / ".env"
        quoted = {name: re.sub(r'(["$\\])', r"\\\1", v) for name, v in self._compose.env.items()}
        names = filter(str.isidentifier, quoted)
        given.write_text("".join(f'{name}="{quoted[name]}"\n' for name in names))
        return [path for path in (own, given) if path.is_file()]

    def _variables(self, image: ImageInfo, limits: Limits) -> dict[str, str]:
        return {
            "CONTEXT_DIR": str(self._context),
            "MAIN_IMAGE_NAME": image.name,
            "PREBUILT_IMAGE_NAME": image.name,
            "CPUS": f"{limits.cpus or self._engine.capacity[0]:g}",
            "MEMORY": f"{(limits.memory or 0) // MB}M",
            **{f"ENV_{name}_PATH": f"/logs/{folder}" for name, folder in _LOGS.items()},
            **{f"HOST_{name}_PATH": str(self._root / "logs") for name in _LOGS},
        }

    def _check(self, config: Json) -> None:
        name = self._compose.file
        if config["services"][MAIN].get("pid"):
            # Ending "every process in the box" would end those that it shares.
            raise ConfigError(f"{name}: `services.main.pid` is not supported.", "Remove it.")
        key = next(compose_rules.refused(config, self._root), None)
        if key and not self._compose.trusted:
            raise ConfigError(
                f"{name}: `{key}` resolves to something of the host, or to a privilege.",
                "Remove it, or set `allow.compose_privileges` in fairtrial.yml.",
            )

    def _image(self, service: Json) -> ImageInfo:
        if "build" not in service:
            return self._images.pulled(service["image"])
        build = plain(service["build"])
        context, dockerfile = self._compose.context, build.get("dockerfile", "Dockerfile")
        if not compose_rules.is_own(build["context"], self._context):
            raise ConfigError(
                f"{self._compose.file} builds {build['context']}, which is outside the task.",
                "Move it into the task's environment folder, or name an `image`.",
            )
        folder = os.path.relpath(build["context"], self._context)
        if text := build.get("dockerfile_inline"):
            dockerfile = f".dockerfile-{fingerprint(text)}"
            extra = {posixpath.join(folder, dockerfile): File(text.encode())}
            context = Bundle(context.digest, lambda: [*self._compose.context, *extra.items()])
        arguments = (build.get("args") or {}).items()
        options = [f"--build-arg={name}={value}" for name, value in arguments if value is not None]
        options += [f"--target={build['target']}"] if build.get("target") else []
        path = posixpath.normpath(posixpath.join(folder, dockerfile))
        return self._images.from_dockerfile(context, path, BUILD_SECONDS, folder, options)

    def _take_mounts(self, config: Json, service: Json) -> list[Entry]:
        """A folder becomes a volume, so that services still share it. Logs are not mounted."""
        kept, copies = [], []
        for mount in service.get("volumes", ()):
            source, target = plain(mount.get("source", "")), plain(mount["target"])
            if mount["type"] != "bind" or not compose_rules.is_own(source, self._root):
                kept.append(mount)
            elif Path(source).is_file():
                copies += _entries(Path(source), target)
            elif Path(source).is_relative_to(self._context):
                volume = f"folder-{fingerprint(os.path.relpath(source, self._root))}"
                config.setdefault("volumes", {})[volume] = {}
                place = {"source": volume, "target": mount["target"]}
                kept.append({"type": "volume", **place, "volume": {"nocopy": True}})
                copies += [Entry(target, folder_mode=0o777), *_entries(Path(source), target)]
        service["volumes"] = kept
        return copies

    def _take_configs(self, config: Json, service: Json) -> list[Entry]:
        copies = []
        for kind, folder in (("configs", "/"), ("secrets", "/run/secrets")):
            for use in plain(service.pop(kind, [])):
                source = plain(config[kind][use["source"]])
                target = posixpath.join(folder, use.get("target") or use["source"])
                if "file" in source:
                    copies += _entries(Path(source["file"]), target)
                else:
                    text = source.get("content") or self._compose.env.get(source.get("environment"))
                    copies.append(Entry(target, File((text or "").encode())))
        return copies


def _drop_links_out_of(folder: Path) -> None:
    """Compose would read through one, and it reads `.env` unasked."""
    links = [path for path in folder.rglob("*") if path.is_symlink()]
    for link in [one for one in links if not compose_rules.is_own(str(one), folder)]:
        link.unlink()


def _entries(source: Path, target: str) -> list[Entry]:
    source, entries = source.resolve(), []
    for path, file in folders.read_files(source):
        if file is None:
            raise ConfigError(f"{Path(path).name} is too large to mount.", "Put it in an image.")
        entries.append(Entry(target + path.removeprefix(str(source)), file))
    return entries


def plain(value: Any) -> Any:
    """A value of a resolved config, as it is meant."""
    return json.loads(json.dumps(value).replace("$$", "$"))


def escaped(value: Any) -> Any:
    return json.loads(json.dumps(value).replace("$", "$$"))
