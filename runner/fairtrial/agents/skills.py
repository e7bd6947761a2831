"""Finds a variant's skills, and those that its CLI would pass over in silence."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import yaml

from fairtrial.agents.base import Agent, Settings
from fairtrial.agents.installed import MANIFEST as MANIFEST
from fairtrial.agents.pointers import FRONT_MATTER
from fairtrial.files import File, Files
from fairtrial.records.parts import LoadFailure

_ONE_LINE_FIELD = re.compile(r"([\w-]+): +(\w.*)")
_UNQUOTED_FIELD = re.compile(r"""^([\w-]+): +(?:[^\s"'\[{|>]|\[.*\]|".*").*(?:\n[ \t]+.*)*""", re.M)
_CLI_FOLDER = re.compile(r"\.(claude|agents|codex|gemini|pi|github|opencode)/skills")
_LINK_HOPS = 8


@dataclass
class SkillSurvey:
    """What a CLI would make of a variant's skills."""

    names: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """A sentence for each skill, or near miss, that would not be loaded."""
    failures: list[LoadFailure] = field(default_factory=list)
    """Those that were surely meant as skills."""


def survey_skills(agent: Agent, files: Files, settings: Settings) -> SkillSurvey:
    """Look over the skills in a workspace's files and those in the CLI's user folder."""
    survey = SkillSurvey()
    skills = {f"The skill {name}": (name, each) for name, each in settings.skills.items()}
    for folder in agent.skill_folders:
        inside = _under(files, folder)
        by_name: dict[str, dict[str, File]] = {}
        for path, file in sorted(inside.items()):
            name, _, rest = path.partition("/")
            by_name.setdefault(name, {}).update({rest: file} if rest else {})
        for name, own in by_name.items():
            if content := own or _under(files, f"{folder}/{name}"):
                skills[f"The skill {folder}/{name}"] = name, content
            elif inside[name].link:
                survey.problems.append(
                    f"The skill {folder}/{name} is a link to nothing under test."
                )
            elif name.endswith(".md") and name != "README.md":
                survey.problems.append(f"{folder}/{name} is no skill: move it to NAME/{MANIFEST}.")
    for label, (name, skill) in skills.items():
        if problem := _problem(skill, agent.skill_fields):
            survey.problems.append(f"{label} {problem}")
        if failure := failure_of(agent, name, skill):
            survey.failures.append(failure)
    survey.names = sorted({name for name, _ in skills.values()})
    in_plugins = {
        posixpath.dirname(path) for path in files if path.endswith("/.claude-plugin/plugin.json")
    }
    survey.problems += _misplaced(agent, files, survey.names, in_plugins)
    return survey


def failure_of(agent: Agent, name: str, content: Files) -> LoadFailure | None:
    """Return why a skill cannot load. A folder with nothing like a SKILL.md is not a skill."""
    problem = _problem(content, agent.skill_fields)
    if problem and any(path.lower() == MANIFEST.lower() for path in content):
        return LoadFailure(kind="skill", name=name, detail=f"It {problem}")
    return None


def _under(files: Files, folder: str) -> dict[str, File]:
    """A folder's files, following links on the way to it."""
    for _ in range(_LINK_HOPS):
        parts = folder.split("/")
        ways = ("/".join(parts[:length]) for length in range(1, len(parts) + 1))
        link = next((way for way in ways if way in files and files[way].link), None)
        if link is None:
            break
        target = posixpath.join(posixpath.dirname(link), files[link].text)
        folder = posixpath.normpath(target + folder[len(link) :])
    start = f"{folder}/"
    return {path[len(start) :]: file for path, file in files.items() if path.startswith(start)}


def _problem(content: Files, required: Sequence[str]) -> str | None:
    manifest = content.get(MANIFEST)
    if manifest is None:
        return f"has no {MANIFEST}, spelled so, at its top. Add one."
    if manifest.link or not required:
        return None
    found = FRONT_MATTER.match(manifest.text)
    if not found:
        return f"has no front matter on line 1 of {MANIFEST}. Start the file with `---`."
    filled = filled_fields((found[1] or "").replace("\r\n", "\n"))
    if filled is None:
        return "has front matter that is not valid YAML. Check its quotes and indents."
    missing = [name for name in required if name not in filled]
    return f"has no `{missing[0]}` in its front matter. Add one." if missing else None


@lru_cache(maxsize=4096)
def filled_fields(front_matter: str) -> frozenset[str] | None:
    """Return the keys that have a value, or None if no CLI could read them."""
    lines = [_ONE_LINE_FIELD.fullmatch(line) for line in front_matter.splitlines()]
    if all(lines):
        return frozenset(line[1] for line in lines if line)
    # The CLIs forgive a colon or a bracket in a value that lacks its quotes.
    for text in (front_matter, _UNQUOTED_FIELD.sub(r"\1: text", front_matter)):
        try:
            fields = yaml.load(text, yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError):
            continue
        return (
            frozenset(key for key in fields if fields[key])
            if isinstance(fields, dict)
            else frozenset()
        )
    return None


def _misplaced(agent: Agent, files: Files, names: list[str], manifests: set[str]) -> Iterator[str]:
    for path in sorted(files) if agent.skill_folders else ():
        if not path.endswith(f"/{MANIFEST}"):
            continue
        skill = posixpath.dirname(path)
        folder, name = posixpath.split(skill)
        in_plugin = f"{posixpath.dirname(folder)}/.claude-plugin" in manifests
        if _CLI_FOLDER.fullmatch(folder) and name not in names and not in_plugin:
            yield (
                f"The skill {skill} lies where {agent.name} does not look. "
                f"Move it to {agent.skill_folders[0]}, or list it under `skills`."
            )
