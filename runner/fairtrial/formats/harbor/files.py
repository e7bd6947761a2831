"""The files of a Harbor task as its containers get them: filtered, and with scripts that run."""

import codecs
import posixpath
from collections.abc import Callable, Iterator

from fairtrial.files import Bundle, File, fingerprint
from fairtrial.formats.harbor.folder import Folder

IGNORE_FILE = ".harborignore"


def runnable(data: bytes) -> bytes:
    """Return a script without the byte order mark and the line endings that stop a shell."""
    data = data.removeprefix(codecs.BOM_UTF8)
    return data.replace(b"\r\n", b"\n") if b"\n" in data else data.replace(b"\r", b"\n")


def is_script(path: str, file: File) -> bool:
    """Tell whether a file is a script, by its name or its first line."""
    named = path.endswith((".sh", ".bash")) or runnable(file.data[:8]).startswith(b"#!")
    return named and not file.link and b"\0" not in file.data


def with_scripts(bundle: Bundle, chosen: Callable[[str, File], bool] = is_script) -> Bundle:
    """Return a bundle in which the chosen files are mended and executable."""

    def read() -> Iterator[tuple[str, File]]:
        for path, file in bundle:
            if chosen(path, file):
                yield path, File(runnable(file.data), executable=True)
            else:
                yield path, file

    return Bundle(fingerprint("scripts", bundle.digest), read)


def layered(*layers: tuple[str, Bundle]) -> Bundle:
    """Join bundles, each under its prefix. A later layer's file replaces an earlier one's."""

    def read() -> Iterator[tuple[str, File]]:
        seen = set()
        for prefix, bundle in reversed(layers):
            for path, file in bundle:
                if (placed := posixpath.join(prefix, path)) not in seen:
                    seen.add(placed)
                    yield placed, file

    return Bundle(fingerprint([(prefix, bundle.digest) for prefix, bundle in layers]), read)


def scripts_of(folder: Folder) -> Bundle:
    """Return a `tests` or `solution` folder, less what .harborignore files exclude."""
    tree, start = folder.tree, folder.tree.resolve(folder.path)
    ignored = _ignored(folder)
    leaving = {}
    for path in tree.paths(start):
        name = posixpath.relpath(path, start)
        if name in ignored:
            continue
        link = tree.link(path)
        if link and not link.startswith("/"):
            target = tree.resolve(path)
            if not f"{target}/".startswith(f"{start}/"):
                leaving[name] = target
    own = tree.bundle(start, [posixpath.join(start, name) for name in (*ignored, *leaving)])
    # A link to shared code would dangle in the container, so its target is copied instead.
    layers = [("", own)]
    for name, target in leaving.items():
        if tree.is_dir(target):
            layers.append((name, tree.bundle(target)))
        else:
            file = tree.read(target)
            layers.append(("", Bundle.of({name: file} if file else {})))
    return with_scripts(layered(*layers))


def holds(folder: Folder, script: str) -> bool:
    """Tell whether a folder has a script that no .harborignore file excludes."""
    return folder.has(script) and script not in _ignored(folder)


def _ignored(folder: Folder) -> set[str]:
    """Return the names of a folder's .harborignore files, and of all that they exclude."""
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
        for under, spec in reversed(rules):  # The deepest file that names the path decides.
            if path.startswith(under) and path != under:
                answer = spec.check_file(path.removeprefix(under)).include
                if answer is not None:
                    return answer
        return False

    def hidden(name: str) -> bool:
        folders = [name[: at + 1] for at, sign in enumerate(name) if sign == "/"]
        return any(map(excluded, [*folders, name]))

    return {*lists, *filter(hidden, names)}
