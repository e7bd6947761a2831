"""What an untrusted Compose file may say. Whatever is not listed here is refused."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from fairtrial.errors import ConfigError
from fairtrial.formats.harbor.folder import Folder

_LOGS = ("VERIFIER_LOGS", "AGENT_LOGS", "ARTIFACTS")
HARBOR_VARIABLES = frozenset(
    ["CONTEXT_DIR", "MAIN_IMAGE_NAME", "PREBUILT_IMAGE_NAME", "CPUS", "MEMORY"]
    + [f"{side}_{logs}_PATH" for side in ("HOST", "ENV") for logs in _LOGS]
)
_LOG_FOLDERS = [f"${{HOST_{logs}_PATH}}" for logs in _LOGS]
_NAME = re.compile(r"[A-Za-z0-9][\w.-]*")

_HARMLESS = {
    "file": "version name services volumes networks configs secrets",
    "service": """annotations attach cap_drop command configs container_name cpu_shares cpus
        depends_on dns dns_opt dns_search domainname entrypoint environment expose group_add
        healthcheck hostname image init links mem_limit mem_reservation memswap_limit networks
        pids_limit platform ports profiles pull_policy read_only restart secrets shm_size
        stdin_open stop_grace_period stop_signal tmpfs tty ulimits user working_dir labels""",
    "build": "args dockerfile_inline labels no_cache platforms pull shm_size target",
    "deploy": "replicas restart_policy",
    "volumes": "labels",
    "networks": "attachable enable_ipv6 internal labels",
    "configs": "content environment",
    "secrets": "environment",
}

Tests = dict[str, Callable[[Any], bool]]


def as_mapping(value: object) -> dict[Any, Any]:
    """Return a copy of a mapping, or an empty one for any other value."""
    return dict(value) if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    """Return a list as it is, None as an empty list, and any other value as a list of one."""
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


@dataclass(frozen=True)
class Rules:
    folder: Folder

    def broken_by(self, document: dict[Any, Any]) -> Iterator[str]:
        """Yield the keys of a Compose file that are refused."""
        yield from _refused(document, "file", {})
        parts: dict[str, Tests] = {
            "volumes": {"driver": lambda driver: driver == "local"},
            "networks": {"driver": lambda driver: driver == "bridge"},
            "configs": {"file": self._is_own},
            "secrets": {"file": self._is_own},
        }
        for kind, tests in parts.items():
            for name, part in as_mapping(document.get(kind)).items():
                yield from (f"{kind}.{name}.{key}" for key in _refused(part, kind, tests))
        for name, service in as_mapping(document.get("services")).items():
            refused = _refused(service, "service", self._service_tests())
            yield from (f"services.{name}.{key}" for key in refused)

    def _service_tests(self) -> Tests:
        return {
            "build": self._is_own_build,
            "deploy": lambda deploy: not any(_refused(deploy, "deploy", {"resources": _is_limit})),
            "env_file": lambda files: all(
                self._is_own(as_mapping(each).get("path", each)) for each in as_list(files)
            ),
            "extra_hosts": lambda hosts: not re.search(r"host-gateway|\$", str(hosts)),
            "ipc": _is_private,
            "network_mode": _is_private,
            "pid": _is_private,
            "privileged": lambda privileged: str(privileged).lower() == "false",
            "security_opt": lambda options: all(
                re.fullmatch("no-new-privileges([:=]true)?", str(each)) for each in as_list(options)
            ),
            "volumes": lambda mounts: all(map(self._is_own_mount, as_list(mounts))),
        }

    def _is_own_build(self, build: object) -> bool:
        options = as_mapping(build) or {"context": build}
        context = options.get("context", ".")
        tests: Tests = {
            "context": lambda path: self._is_own(path) and ":" not in path,
            "dockerfile": lambda name: name[:1] != "/" and self._is_own(f"{context}/{name}"),
        }
        if not isinstance(options.get("dockerfile", ""), str):
            return False
        return not any(_refused(options, "build", tests))

    def _is_own_mount(self, mount: object) -> bool:
        if isinstance(mount, dict):
            kind, source = mount.get("type"), mount.get("source")
        else:
            source, colon, _ = str(mount).partition(":")
            if not colon:
                return "$" not in source
            kind = "volume" if _NAME.fullmatch(source) else "bind"
        if kind == "bind":
            return source in _LOG_FOLDERS or self._is_own(source)
        return kind in ("volume", "tmpfs") and (not source or bool(_NAME.fullmatch(str(source))))

    def _is_own(self, path: object) -> bool:
        """Tell whether a path stays in the Compose file's folder, whatever any variable holds."""
        if not isinstance(path, str):
            return False
        path = re.sub(r"^\$\{CONTEXT_DIR\}(?=/|$)", ".", path)
        if "$" in path or path.startswith(("/", "~")) or ".." in path.split("/"):
            return False
        tree, start = self.folder.tree, self.folder.tree.resolve(self.folder.path)
        try:
            return f"{tree.resolve(f'{start}/{path}')}/".startswith(f"{start}/")
        except ConfigError:
            return False


def _refused(section: object, kind: str, tests: Tests) -> Iterator[str]:
    """Yield the keys of a section that are not harmless and pass no test."""
    for key, value in as_mapping(section).items():
        harmless = key in _HARMLESS[kind].split() or str(key).startswith("x-")
        if not harmless and not (key in tests and tests[key](value)):
            yield str(key)


def _is_private(namespace: object) -> bool:
    return bool(re.fullmatch(rf"none|private|shareable|service:{_NAME.pattern}", str(namespace)))


def _is_limit(resources: object) -> bool:
    return not any("devices" in as_mapping(each) for each in as_mapping(resources).values())
