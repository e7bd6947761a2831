"""One arm's config, with the tree that its paths lead into."""

import posixpath
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from fairtrial.config.document import Document, decode, parse
from fairtrial.config.schema import Allow, ConfigFile
from fairtrial.config.spelling import nearest
from fairtrial.config.validation import validated
from fairtrial.config.variables import Variables
from fairtrial.errors import ConfigError
from fairtrial.guards import limits
from fairtrial.repo.trees import Tree, join

if TYPE_CHECKING:
    from fairtrial.formats.harbor.folder import Context
    from fairtrial.formats.nasde.project import Project

CONFIG_NAMES = ("fairtrial.yml", "fairtrial.yaml")
NASDE_CONFIG = "nasde.toml"


@dataclass
class Source:
    tree: Tree
    path: str
    config: ConfigFile
    environ: Mapping[str, str] = field(repr=False)
    document: Document | None = None
    notices: list[str] = field(default_factory=list)
    secrets: list[str] = field(default_factory=list, repr=False)
    allow: Allow | None = None
    """The base's, in place of this config's own."""

    @classmethod
    def read(cls, tree: Tree, path: str, environ: Mapping[str, str]) -> "Source | None":
        file = tree.read(path, limits.CONFIG_BYTES)
        if file is None:
            return None
        if posixpath.basename(path) == NASDE_CONFIG:
            return cls(tree, path, ConfigFile(nasde="."), environ)
        document = parse(file.data, path)
        if document.data is None:
            raise ConfigError(f"{path} is empty.", "Remove it, and run `fairtrial init`.")
        return cls(tree, path, validated(ConfigFile, document, document.data), environ, document)

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.path)

    @property
    def name(self) -> str:
        """What history knows the suite by. Two configs of one repository get different names."""
        if self.config.name:
            return self.config.name
        if self.document is None and self.nasde:
            return self.nasde.name
        if posixpath.basename(self.path) in CONFIG_NAMES:
            return self.folder or "default"
        return posixpath.splitext(self.path)[0]

    @cached_property
    def harbor(self) -> "Context":
        from fairtrial.formats.harbor.folder import Context

        allow = self.allow or self.config.allow
        return Context(
            self.environ, tuple(allow.env), allow.compose_privileges, self.notices, self.secrets
        )

    @cached_property
    def nasde(self) -> "Project | None":
        if self.config.nasde is None:
            return None
        from fairtrial.formats.nasde.project import load_project

        with self.at("nasde"):
            return load_project(self.tree, self.nasde_folder, self.harbor)

    @property
    def nasde_folder(self) -> str:
        return self.find((self.config.nasde or ".").removesuffix(NASDE_CONFIG))

    def variables(self) -> Variables:
        return Variables(self.environ, self.secrets)

    def find(self, relative: str, tree: Tree | None = None) -> str:
        """The path from the root of a file or folder that has to exist."""
        tree = tree or self.tree
        path = join(self.folder, relative)
        if tree.exists(path):
            return path
        cause = f"{relative} does not exist" + (f" at {tree.commit[:7]}." if tree.commit else ".")
        parent = posixpath.dirname(path)
        beside = [posixpath.basename(each) for each in tree.glob(join(parent, "*"))]
        if close := nearest(posixpath.basename(path), beside):
            raise ConfigError(cause, f"Did you mean `{close}`?")
        raise ConfigError(cause, "Paths are relative to the config's folder.")

    def text(self, relative: str) -> str:
        file = self.tree.read(self.find(relative), limits.CONFIG_BYTES)
        if file is None:
            raise ConfigError(f"{relative} is a folder.", "Name a file.")
        text = decode(file.data, relative)
        if not text.strip():
            raise ConfigError(f"{relative} is empty.", "Write its text, or name another file.")
        return text

    @contextmanager
    def at(self, *location: str | int) -> Iterator[None]:
        """Puts the file and the line of a key before a ConfigError that has none."""
        try:
            yield
        except ConfigError as error:
            if self.document is None or error.names_its_line:
                raise
            where = self.document.where(location)
            located = ConfigError(f"{where}: {error.cause}", error.remedy)
            located.names_its_line = True
            raise located from None
