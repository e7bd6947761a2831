"""A folder of a Harbor task or a NASDE project, and what loading it may read and must report."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from fairtrial.config.document import decode
from fairtrial.config.variables import refuse_reserved
from fairtrial.errors import ConfigError
from fairtrial.formats.harbor.tables import T, parse, unknown_keys, validate
from fairtrial.guards.text import counted
from fairtrial.repo.trees import Tree, join

_TEMPLATE = re.compile(r"\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}")
_WHOLE_TEMPLATE = re.compile(r"\$\{([^}:]+)(?::-(.*))?\}")


@dataclass
class Context:
    """What fairtrial.yml allows. Loading appends to `notices` and `secrets`."""

    environ: Mapping[str, str]
    allowed_env: Sequence[str] = ()
    trust_compose: bool = False
    notices: list[str] = field(default_factory=list)
    secrets: list[str] = field(default_factory=list)
    _warned: dict[str, tuple[int, list[str]]] = field(default_factory=dict, init=False)

    def warn(self, path: str, problem: str) -> None:
        """Add a notice about a file.

        A dataset repeats its quirks in every task, so files with one problem share a notice.
        """
        at, paths = self._warned.setdefault(problem, (len(self.notices), []))
        if path not in paths:
            paths.append(path)
        others = f" and {counted(len(paths) - 1, 'other file')}" if len(paths) > 1 else ""
        self.notices[at : at + 1] = [f"{paths[0]}{others}: {problem}"]

    def lookup(self, name: str) -> str | None:
        """Return a variable's value, if it is set and allowed."""
        if name not in self.allowed_env:
            return None
        refuse_reserved(name, self.environ)
        if (value := self.environ.get(name)) is not None:
            self.secrets.append(value)
        return value

    def require(self, name: str, default: str | None, where: str) -> str:
        """Return a variable's value, or else the default. With neither, raise ConfigError."""
        value = self.lookup(name)
        if value is not None:
            return value
        if default is not None:
            return default
        if name in self.allowed_env:
            raise ConfigError(
                f"{where} reads ${{{name}}}, which is not set.",
                "Set it; in the Action, also name it in `pass-env`.",
            )
        raise ConfigError(
            f"{where} reads ${{{name}}}, which is not allowed.",
            f"If the task may have its value, put `allow: {{env: [{name}]}}` in fairtrial.yml.",
        )

    def expand_env(self, env: Mapping[str, str], where: str) -> dict[str, str]:
        """Fill in variables.

        As in Harbor, only a value that is a template from end to end is read.
        """
        expanded = dict(env)
        for key, value in env.items():
            if match := _WHOLE_TEMPLATE.fullmatch(value):
                expanded[key] = self.require(match[1], match[2], f"{where}.{key}")
        return expanded

    def expand_text(self, text: str, where: str) -> str:
        """Fill in each `${NAME}` and `${NAME:-default}` in a text."""
        return _TEMPLATE.sub(lambda match: self.require(match[1], match[2], where), text)


@dataclass(frozen=True)
class Folder:
    tree: Tree
    path: str
    context: Context

    def __truediv__(self, name: str) -> "Folder":
        return Folder(self.tree, join(self.path, name), self.context)

    @property
    def name(self) -> str:
        return posixpath.basename(self.path) or self.tree.root.name

    def of(self, name: str) -> str:
        """Return a file's path from the root, as messages show it."""
        return join(self.path, name)

    def has(self, name: str = "") -> bool:
        """Tell whether a name exists in this folder, or with no name, whether the folder does."""
        return self.tree.exists(self.of(name))

    def children(self) -> list["Folder"]:
        """List the folders in this one, by name."""
        start = self.tree.resolve(self.path)
        names = {
            path[len(start) :].lstrip("/").partition("/")[0] for path in self.tree.paths(start)
        }
        return [self / name for name in sorted(names) if name and self.tree.is_dir(self.of(name))]

    def text(self, name: str) -> str | None:
        """Return a file's text, or None if there is no such file."""
        file = self.tree.read(self.of(name))
        return decode(file.data, self.of(name)) if file else None

    def load(self, name: str, model: type[T]) -> T:
        """Read a .toml or .json file as a model. Unknown keys of a .toml file get a warning."""
        path = self.of(name)
        file = self.tree.read(path)
        if file is None:
            raise ConfigError(f"{path} does not exist.", "Add it, or correct the path.")
        loaded = validate(model, parse(file.data, path), path)
        if name.endswith(".toml") and (unknown := ", ".join(dict.fromkeys(unknown_keys(loaded)))):
            self.context.warn(path, f"unknown keys are ignored: {unknown}.")
        return loaded
