"""Finds the files that a script loads or runs. A file that it only mentions is not among them."""

import posixpath
import re
from collections.abc import Iterator

from fairtrial.config.setup.documents import is_general

_SOURCED = re.compile(
    r"(?:^|[;&|]|\bthen)[ \t]*(?:source|\.|exec|(?:ba)?sh)[ \t]+[\"']?([\w./-]+)", re.M
)
_STARTED = re.compile(
    r"(?:^|[;&|(`]|\b(?:if|then|else|do|exec) )[ \t]*"
    r"(?:(?:cat|python[\d.]*|node|bun|tsx|ruby|perl|uv run)(?: +-[\w-]+){0,5} +)?"
    r"[\"']?(?:\$\{?\w*PROJECT_DIR(?::?-[^}\n]{0,40})?\}?\"?/)?([\w.-]*/[\w./-]+)",
    re.M,
)
_TOOLING = re.compile(r"(^|/)(scripts?|hooks|bin|tools|\.\w+)/")
_BESIDE = re.compile(r"(?:dirname[^)\n]{0,60}\)|%/\*\}|\$\{?(\w+)\}?)\"?/([\w./-]+)")
_OWN_FOLDER = re.compile(r"(?i)(script|hook|self|this|lib)s?_?(dir|path)|dir|here|\w*plugin_root|")
_PROJECT_FOLDER = re.compile(r"\w*PROJECT_DIR")
_SHELL_SCRIPT = (".sh", ".bash")
_JS_IMPORT = re.compile(r"(?:\bfrom|\bimport|\brequire)\s*\(?\s*[\"'](\.\.?/[\w./-]+)[\"']")
_JS_ENDINGS = ("", ".js", ".mjs", ".cjs", ".ts", ".json", "/index.js", "/index.ts")
_PYTHON_IMPORT = re.compile(r"^[ \t]*(?:from (\.*)([\w.]*) )?import \(?\s*([\w., ]+)", re.M)


def loaded_by(path: str, text: str, roots: list[str]) -> Iterator[str]:
    """Yield the paths that a script may load. `roots` are its plugin's or project's folders."""
    folder = posixpath.dirname(path)
    if path.endswith(".py"):
        candidates = _python(folder, text, roots)
    elif path.endswith((".js", ".mjs", ".cjs", ".ts", ".mts")):
        candidates = _javascript(folder, text)
    elif path.endswith(_SHELL_SCRIPT) or text.startswith("#!"):
        is_python = re.match(r"#!.*(python|uv run)", text)
        candidates = _python(folder, text, roots) if is_python else _shell(folder, text, roots)
    else:
        return
    yield from map(posixpath.normpath, candidates)


def _shell(folder: str, text: str, roots: list[str]) -> Iterator[str]:
    for written in _SOURCED.findall(text):
        yield from (posixpath.join(each, written) for each in (folder, *roots))
    for written in _STARTED.findall(text):
        paths = (posixpath.normpath(posixpath.join(each, written)) for each in roots)
        yield from (path for path in paths if _serves_the_script(path, folder))
    for variable, written in _BESIDE.findall(text):
        if _OWN_FOLDER.fullmatch(variable):
            starts = roots if variable.lower().endswith("root") else [folder]
            yield from (posixpath.join(each, written) for each in starts)
        elif _PROJECT_FOLDER.fullmatch(variable) and written.endswith(_SHELL_SCRIPT):
            yield from (posixpath.join(each, written) for each in roots)


def _serves_the_script(path: str, folder: str) -> bool:
    """Tell a script's helpers and texts from the product's source, which it may run to test it."""
    if path.endswith(".md"):
        return not is_general(path)
    is_beside = bool(folder) and path.startswith(f"{folder}/")
    return is_beside or path.endswith(_SHELL_SCRIPT) or bool(_TOOLING.search(path))


def _javascript(folder: str, text: str) -> Iterator[str]:
    for written in _JS_IMPORT.findall(text):
        yield from (posixpath.join(folder, written + ending) for ending in _JS_ENDINGS)


def _python(folder: str, text: str, roots: list[str]) -> Iterator[str]:
    for dots, package, names in _PYTHON_IMPORT.findall(text):
        starts = [posixpath.join(folder, "../" * (len(dots) - 1))] if dots else [folder, *roots]
        imported = [name.split()[0] for name in names.split(",") if name.strip()]
        for module in [package, *(f"{package}.{name}".lstrip(".") for name in imported)]:
            for start in starts if module else ():
                stem = posixpath.join(start, module.replace(".", "/"))
                yield from (f"{stem}.py", f"{stem}/__init__.py")
