"""Builds images under tags made from their content, so that each is built once on an engine."""

import json
import posixpath
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from docker.errors import APIError

from fairtrial.errors import ConfigError, ServiceError
from fairtrial.files import Bundle, File, fingerprint
from fairtrial.guards.authorities import private_authorities
from fairtrial.guards.paths import inside, is_contained
from fairtrial.once import Once
from fairtrial.sandbox import archives, folders, platforms, retention, trusting
from fairtrial.sandbox.archives import Entry
from fairtrial.sandbox.base import BuildError, Image, ImageSpec
from fairtrial.sandbox.engine import Engine, Json, engine_errors
from fairtrial.sandbox.making import Maker
from fairtrial.sandbox.platforms import EmulationError
from fairtrial.sandbox.registries import RefusalError

BASES = "fairtrial.bases"
"""A label: the ids that a Dockerfile's base images had when it was built."""


@dataclass(frozen=True)
class ImageInfo:
    """What the engine says of an image."""

    id: str
    name: str
    user: str
    workdir: str
    entrypoint: Sequence[str]
    volumes: Sequence[str]
    owners: dict[str, tuple[int, int]] = field(default_factory=dict)
    """The ids of those of its users that have been looked up."""
    platform: str | None = None
    """Such as linux/amd64, if that is not the engine's own."""


class Images:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._made: Once[str, ImageInfo] = Once(BuildError, EmulationError, RefusalError)
        self._emulated: Once[str, None] = Once(EmulationError)
        self._maker = Maker(engine)
        self._by_id: dict[str, ImageInfo] = {}
        self.built_any = False
        self.private_authorities = private_authorities(engine.environ)

    def info(self, image: Image) -> ImageInfo:
        """Return what the engine says of an image."""
        return self._by_id.get(image.id) or self.pulled(image.id)

    def image(self, spec: ImageSpec) -> Image:
        """Pull or build a spec's image, with its workspace and setup."""
        if spec.base:
            info = self._trusting(self.pulled(spec.base, spec.build_seconds), spec.build_seconds)
        elif spec.context:
            info = self.from_dockerfile(spec.context, spec.dockerfile, spec.build_seconds)
        else:
            raise ConfigError("A task has no image.", "Give it an `image` or a `dockerfile`.")
        if platform := info.platform:
            probe = partial(platforms.require_emulation, self._engine, info.id, info.name, platform)
            self._emulated.get(info.id, probe)
        workdir = posixpath.normpath(posixpath.join(info.workdir, spec.workdir or "."))
        if spec.workspace or spec.setup:
            recipe = _workspace_recipe(info, workdir, spec)
            files = _workspace_entries(workdir, spec.workspace or ())
            parts = info.id, spec.workspace and spec.workspace.digest
            what = f"the task's workspace and setup on {spec.base or spec.dockerfile}"
            info = self.from_recipe(what, recipe, parts, spec.build_seconds, files, info.platform)
        return Image(info.id, workdir)

    def base_ids(self, spec: ImageSpec, *, fetch: bool) -> dict[str, str]:
        """Return the id of the spec's image, or of each that its Dockerfile starts from."""
        ids = {}
        for name in base_names(spec):
            with suppress(ServiceError), engine_errors(f"inspect the image {name}"):
                if fetch:
                    ids[name] = self.pulled(name, spec.build_seconds).id
                elif found := self._inspect(name):
                    ids[name] = found["Id"]
        return ids

    def pulled(self, name: str, seconds: float = 1800) -> ImageInfo:
        """Pull an image, unless the engine already has it."""
        return self._once(name, lambda: self._maker.pull(name, seconds))

    def _trusting(self, base: ImageInfo, seconds: float) -> ImageInfo:
        """Return an image with the runner's private authorities, if there are any."""
        if not (private := self.private_authorities):
            return base
        if (self._inspect(base.id) or {}).get("Config", {}).get("OnBuild"):
            return base  # Its triggers are meant for the task's own build.
        what, recipe = f"a layer of certificates on {base.name}", trusting.recipe(base.name)
        files = trusting.files(self._engine, base.id, private)
        return self.from_recipe(what, recipe, (base.id, private), seconds, files, base.platform)

    def from_recipe(
        self,
        what: str,
        recipe: str,
        parts: object,
        seconds: float,
        files: Iterable[Entry] = (),
        platform: str | None = None,
    ) -> ImageInfo:
        """Build an image from a Dockerfile's text.

        `parts` are what the image depends on besides that text. They must tell platforms apart.
        """
        tag = f"{retention.REPOSITORY}:{fingerprint(recipe, parts)}"

        def entries() -> Iterator[Entry]:
            yield Entry("Dockerfile", File(recipe.encode()))
            yield from files

        def build() -> None:
            self._pull_bases(recipe, seconds)
            words = [f"--label={BASES}={{}}", *_platform_option(platform), "-"]
            with archives.packed(entries()) as context:
                self._maker.build(what, tag, words, seconds, context)
            self.built_any = True

        return self._once(tag, build)

    def from_dockerfile(
        self,
        context: Bundle,
        dockerfile: str,
        seconds: float,
        folder: str = ".",
        options: Sequence[str] = (),
    ) -> ImageInfo:
        """Build an image from a Dockerfile in a bundle.

        `dockerfile` and `folder`, the build's own context, are paths in `context`.
        """
        parts = context.digest, dockerfile, folder, options, *self.private_authorities
        tag = f"{retention.REPOSITORY}:{fingerprint(*parts)}"

        def build() -> None:
            with tempfile.TemporaryDirectory(prefix="fairtrial-") as root:
                folders.write_files(Path(root), context)
                file, source = inside(Path(root), dockerfile), inside(Path(root), folder)
                if not (file and source and file.is_file()):
                    raise BuildError(f"The build's own folder has no {dockerfile}.")
                text = file.read_text("utf-8-sig", "replace")
                platform = self._pull_bases(text, seconds)
                bases = self._bases(text)
                if self.private_authorities:
                    others = {n: self._trusting(self.pulled(n), seconds).name for n in bases}
                    file.write_bytes(trusting.rebased(file.read_bytes(), others))
                label = f"--label={BASES}={json.dumps(bases)}"
                words = [label, *_platform_option(platform), *options, f"--file={file}"]
                with platforms.blaming_emulation(self._engine, dockerfile, platform):
                    self._maker.build(dockerfile, tag, [*words, str(source)], seconds)
            self.built_any = True

        return self._once(tag, build)

    def _once(self, name: str, make: Callable[[], None]) -> ImageInfo:
        def find_or_make() -> ImageInfo:
            with engine_errors(f"prepare the image {name}"):
                found = self._inspect(name)
                if found and self._is_current(name, found):
                    retention.note_use(self._engine, name, found)
                else:
                    make()
                    found = self._engine.inspect_image(name)
            platform = platforms.foreign_platform(self._engine, found)
            return self._by_id.setdefault(found["Id"], _image_info(name, found, platform))

        return self._made.get(name, find_or_make)

    def _inspect(self, name: str) -> Json | None:
        try:
            return self._engine.inspect_image(name)
        except APIError as error:
            if not error.is_client_error():
                raise
        return None  # Absent, or no valid name, which the pull or the build will say.

    def _is_current(self, name: str, image: Json) -> bool:
        if not retention.is_ours(name):
            return True
        bases = json.loads(image["Config"]["Labels"][BASES])
        return all((self._inspect(base) or {}).get("Id", was) == was for base, was in bases.items())

    def _pull_bases(self, dockerfile: str, seconds: float) -> str | None:
        """Pull what a build starts from, and return the platform that one of those demands."""
        demanded = None
        for name in _starting_images(dockerfile):
            with suppress(BuildError, RefusalError):  # If the build needs it, it will say so.
                demanded = self.pulled(name, seconds).platform or demanded
        return demanded

    def _bases(self, dockerfile: str) -> dict[str, str]:
        names = _starting_images(dockerfile)
        return {name: image["Id"] for name in names if (image := self._inspect(name))}

    # Released names.
    facts = info


def base_names(spec: ImageSpec) -> list[str]:
    """Return the spec's image, or each that its Dockerfile starts from."""
    if spec.base:
        return [spec.base]
    for path, file in spec.context or ():
        if path == spec.dockerfile:
            return _starting_images(file.text)
    return []


def _starting_images(dockerfile: str) -> list[str]:
    """Return the images that FROM lines name outright, without the file's own stages."""
    names = re.findall(r"(?im)^\s*FROM\s+(?:--\S+\s+)*([a-z0-9][\w./:@-]*)(?:\s|$)", dockerfile)
    stages = re.findall(r"(?im)^\s*FROM\s.*\sAS\s+(\S+)", dockerfile.lower())
    return [name for name in dict.fromkeys(names) if name.lower() not in ("scratch", *stages)]


def _platform_option(platform: str | None) -> list[str]:
    return [f"--platform={platform}"] if platform else []


def _image_info(name: str, image: Json, platform: str | None) -> ImageInfo:
    config = image.get("Config") or {}
    return ImageInfo(
        id=image["Id"],
        name=name,
        user=config.get("User") or "",
        workdir=config.get("WorkingDir") or "/",
        entrypoint=config.get("Entrypoint") or (),
        volumes=list(config.get("Volumes") or ()),
        platform=platform,
    )


def run_step(script: str, flags: str = "-c") -> str:
    """Return a RUN line, as JSON so that nothing in the script is read as Dockerfile syntax."""
    return f"RUN {json.dumps(['/bin/sh', flags, script])}"


def _workspace_recipe(base: ImageInfo, workdir: str, spec: ImageSpec) -> str:
    # Copying into the parent gives the user the working directory too, even if it exists.
    places = json.dumps(["files/", posixpath.join(posixpath.dirname(workdir), "")])
    steps = [
        f"FROM {base.name}",
        f"COPY --chown={base.user or 0} {places}",
        f"WORKDIR {json.dumps(workdir, ensure_ascii=False)}",
        run_step(spec.setup) if spec.setup else "",
    ]
    return "\n".join(steps)


def _workspace_entries(workdir: str, files: Iterable[tuple[str, File]]) -> Iterator[Entry]:
    folder = posixpath.join("files", posixpath.basename(workdir))
    yield Entry(folder)
    for path, file in files:
        if not is_contained(path):
            raise BuildError(f"The workspace's path {path!r} leads out of it.", "Remove it.")
        yield Entry(posixpath.join(folder, path), file)
