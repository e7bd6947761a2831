"""The files of a Harbor task as its containers get them: filtered, and with scripts that run."""

import codecs
import posixpath
from collections.abc import Callable, Iterator

from fairtrial.files import Bundle, File, fingerprint
from fairtrial.formats.harbor.folder import Folder

IGNORE_FILE = ".harborignore"


def runnable(data: bytes) -> bytes:
    """A script without the byte order mark and the line endings that stop a shell."""
    data = data.removeprefix(codecs.BOM_UTF8)
    return data.replace(b"\r\n", b"\n") if b"\n" in data else data.replace(b"\r", b"\n")


def is_script(path: str, file: File) -> bool:
    named = path.endswith((".sh", ".bash")) or runnable(file.data[:8]).startswith(b"#!")
    return named and not file.link and b"\0" not in file.data


def with_scripts(bundle: Bundle, chosen: Callable[[str, File], bool] = is_script) -> Bundle:
    def read() -> Iterator[tuple[str, File]]:
        for path, file in bundle:
            yield path, File(runnable(file.data), executable=True) if chosen(path, file) else file

    return Bundle(fingerprint("scripts", bundle.digest), read)


def layered(*layers: tuple[str, Bundle]) -> Bundle:
    """Each bundle under its prefix. A later layer's file replaces an earlier one's."""

    def read() -> Iterator[tuple[str, File]]:
        seen = set()
        for prefix, bundle in reversed(layers):
            for path, file in bundle:
                if (placed := posixpath.join(prefix, path)) not in seen:
                    seen.add(placed)
                    yield placed, file

    return Bundle(fingerprint([(prefix, bundle.digest) for prefix, bundle in layers]), read)


def scripts_of(folder: Folder) -> Bundle:
    """A `tests` or `solution` folder, less what .harborignore files exclude."""
    tree, start = folder.tree, folder.tree.resolve(folder.path)
    ignored = _ignored(folder)
    leaving = {
        name: target
        for path in tree.paths(start)
        if (name := posixpath.relpath(path, start)) not in ignored
        and (link := tree.link(path))
        and not link.startswith("/")
        and not f"{(target := tree.resolve(path))}/".startswith(f"{start}/")
    }
    own = tree.bundle(start, [posixpath.join(start, name) for name in (*ignored, *leaving)])
    # A link to shared code would dangle in the container, so its target is copied instead.
    linked = [
        (name, tree.bundle(target))
        if tree.is_dir(target)
        else ("", Bundle.of({name: file} if (file := tree.read(target)) else {}))
        for name, target in leaving.items()
    ]
    return with_scripts(layered(("", own), *linked))


def holds(folder: Folder, script: str) -> bool:
    return folder.has(script) and script not in _ignored(folder)


def _ignored(folder: Folder) -> set[str]:
    start = folder.tree.resolve(folder.path)
    names = [posixpath.relpath(path, start) for path in folder.tree.paths(start)]
    lists = [name for name in names if posixpath.basename(name) == IGNORE_FILE]
    if not lists:
        return set()
    from pathspec import GitIgnoreSpec

    rules = [
        (name.removesuffix(IGNORE_FILE), GitIgnoreSpec.from_lines(text.splitlines()))
        for name in sorted(lists, key=len)
        if (text := folder.text(name))
    ]

    def excluded(path: str) -> bool:
        answers = [
            spec.check_file(path[len(under) :]).include
            for under, spec in rules
            if path.startswith(under) and path != under
        ]
        return next((answer for answer in reversed(answers) if answer is not None), False)

    def hidden(name: str) -> bool:
        folders = [name[: at + 1] for at, sign in enumerate(name) if sign == "/"]
        return any(map(excluded, [*folders, name]))

    return {*lists, *filter(hidden, names)}
