"""The skills and commands that a CLI will find, and the names that they go by."""

import posixpath
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from fairtrial.files import Files

MANIFEST = "SKILL.md"


@dataclass(frozen=True)
class Installed:
    """A skill or a command."""

    name: str
    """As records call it: its folder's or file's name, after `PLUGIN:` if it is a plugin's."""
    call: str | None
    """What a prompt starts with to invoke it. None if only the model can."""
    aliases: tuple[str, ...] = ()
    """Its other names, such as the one in its front matter."""
    is_skill: bool = True
    expands: bool = True
    """Whether the CLI itself puts its text into the prompt, so that calling it is using it."""
    listed: bool = False
    """Whether the CLI names it among the loaded skills, unless it failed to load."""
    problem: str = ""
    """Why it will not load, where the CLI would not say."""


def skills_under(files: Files, folder: str) -> Iterator[tuple[str, str]]:
    """Yield the folder's name and the SKILL.md of each skill directly in a folder."""
    for path, file in files.items():
        skill, name = posixpath.split(path)
        if name == MANIFEST and skill and posixpath.dirname(skill) == folder:
            yield posixpath.basename(skill), file.text


def commands_under(files: Files, folder: str, suffix: str) -> list[str]:
    """Return the names of the commands in a folder, with a colon after each folder inside it."""
    start = f"{folder}/"
    paths = [path for path in files if path.startswith(start) and path.endswith(suffix)]
    return [path[len(start) : -len(suffix)].replace("/", ":") for path in paths]


def named(installed: Sequence[Installed], name: str) -> Installed | None:
    """Return what goes by a name. An alias counts only if nothing else has it too."""
    if exact := [each for each in installed if each.name == name]:
        return exact[0]
    found = {each.name: each for each in installed if name in each.aliases}
    return next(iter(found.values())) if len(found) == 1 else None


def called_by(prompt: str, installed: Sequence[Installed]) -> tuple[Installed, str] | None:
    """Return what a prompt such as `/ship 1.2` invokes, and the prompt as the CLI needs it."""
    prompt = prompt.lstrip()
    if not prompt.startswith("/"):
        return None
    typed = prompt.split(maxsplit=1)[0]
    found = named(installed, typed[1:])
    if not found or not found.call:
        return None
    return found, f"{found.call} {prompt[len(typed) :].lstrip()}".rstrip()


def installed_names(names: Iterable[str], installed: Sequence[Installed]) -> list[str]:
    """Return the skills that a CLI named, each by its installed name if it has one."""
    found = set()
    for name in names:
        if set(name) & set("*?["):  # As in `cat skills/*/SKILL.md`.
            skills = (each.name for each in installed if each.is_skill)
            found |= {each for each in skills if fnmatchcase(each.rpartition(":")[2], name)}
        else:
            known = named(installed, name)
            found.add(known.name if known else name)
    return sorted(found)
