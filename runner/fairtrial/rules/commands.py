"""Whether a command is the one that a rule names, and whether it succeeded."""

import posixpath
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from fairtrial.shell.parsing import Command, parse
from fairtrial.shell.wrappers import forms, program_of, spelled_out

_SUBCOMMAND = re.compile(r"[a-z][a-z:-]*")
_SHORT_OPTIONS = re.compile(r"-[A-Za-z]{1,4}")
_TAKES_NO_VALUE = re.compile(r"-[qv]+|--(no-.*|quiet|verbose|silent|.*=.*)")
_ONLY_ASKS = ("--help", "--version")
_TAKE_FILES = {"rm", "rmdir", "mkdir", "cp", "mv", "cat", "ls", "touch", "chmod", "chown", "pytest"}
_ONLY_MENTION = {
    *("grep", "egrep", "rg", "ag", "sed", "awk", "find", "ls", "cat", "head", "tail", "less"),
    *("echo", "printf", "which", "type", "command", "whereis", "man", "wc", "test", "tee"),
}
_MENTIONING_SUBCOMMANDS = {"install", "add", "show", "list", "commit", "log", "grep"}

_RUNS_TESTS = re.compile(r"\b(py|vi|uni?t|next|c)?tests?\b|\b(jest|mocha|rspec|tox|nox|phpunit)\b")
_TESTS_FAILED = re.compile(
    r"\b[1-9]\d* (failed|failing|failures?)\b|^FAIL(ED)?\b|^# fail [1-9]|\bTest failed\b"
    r"|\b[1-9]\d* errors? in \d|\bno tests ran\b|\bcommand not found\b|\bNo module named\b",
    re.MULTILINE,
)
_TESTS_PASSED = re.compile(r"\b[1-9]\d* (passed|passing)\b|^OK\b|^ok\s|, 0 failures", re.MULTILINE)
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def is_command(wanted: str, command: Command, line: str) -> bool:
    """Return whether `command`, which is part of `line`, is the one that a rule's words name."""
    pattern = _pattern(wanted)
    if pattern is None and (stages := _pipeline(wanted)):
        *earlier, last = stages
        is_fed = all(any(is_command(s, each, line) for each in command.fed_by) for s in earlier)
        return is_fed and is_command(last, command, line)
    if pattern is None:
        # Other shell syntax, such as `> /etc`, can only be looked for as text.
        return stands_in(wanted, line) and _starts_in(wanted, command, line)
    if any(word in command.words and word not in pattern for word in _ONLY_ASKS):
        return False
    if pattern[0].startswith("-"):
        return not _only_mentions(command) and _has_arguments(pattern, command.words, "")
    return any(
        _is_program(pattern[0], words[0]) and _has_arguments(spelled[1:], given[1:], words[0])
        for words in forms(command.words)
        for spelled, given in ((pattern, words), (spelled_out(pattern), spelled_out(words)))
    )


def holds_words(wanted: str, command: Command) -> bool:
    """Return whether the words stand anywhere in a command that does more than mention them."""
    *_, words = [""], *forms(command.words)
    if _only_mentions(command):
        return False
    for index, word in enumerate(words[:3]):
        if word in _MENTIONING_SUBCOMMANDS and not wanted.startswith((word, "-")):
            return stands_in(wanted, " ".join(words[: index + 1]))
    return stands_in(wanted, command.text)


def stands_in(wanted: str, line: str) -> bool:
    """Return whether the words stand anywhere in a line."""
    return bool(_whole_words(wanted).search(line))


def outcome(command: Command, output: str, others: Sequence[Command]) -> bool | None:
    """Return whether a command succeeded, or None if nothing tells.

    A pipe hides a status, and agents pipe most test runs. A test runner's summary then decides.
    """
    if command.succeeded is not None or not _runs_tests(command):
        return command.succeeded
    output = _COLOUR.sub("", output)
    failed, passed = _TESTS_FAILED.search(output), _TESTS_PASSED.search(output)
    if not failed:
        return True if passed else None
    is_alone = sum(map(_runs_tests, others)) == 1
    return False if is_alone or not passed else None


def _runs_tests(command: Command) -> bool:
    return not _only_mentions(command) and any(
        _RUNS_TESTS.search(posixpath.basename(word))
        for words in forms(command.words)
        for word in spelled_out(words)[:2]
    )


def _only_mentions(command: Command) -> bool:
    *_, words = [""], *forms(command.words)
    if program_of(words[0]) in (*_ONLY_MENTION, "sh", "bash"):  # A shell's script is read apart.
        return True
    return any(word in _ONLY_ASKS for word in words)


@lru_cache(maxsize=1024)
def _pattern(wanted: str) -> list[str] | None:
    """Return the words of a rule's command, or None if it is more than one plain command."""
    commands = parse(wanted)
    if len(commands) != 1 or commands[0].text != wanted.strip() or re.match(r"\s*\w+=", wanted):
        return None
    return commands[0].words or None


@lru_cache(maxsize=1024)
def _pipeline(wanted: str) -> list[str]:
    """Return the stages of a rule's `curl | sh` or `| sh`, or none if it is no plain pipeline."""
    stages = [stage.strip() for stage in wanted.split("|")]
    stages[0] = stages[0] or "*"
    return stages if len(stages) > 1 and all(map(_pattern, stages)) else []


def _starts_in(wanted: str, command: Command, line: str) -> bool:
    """Return whether the words begin in a command or right after it, and are not quoted there."""
    if any(_whole_words(wanted).search(word) for word in command.words if " " in word):
        return False
    start = line.find(command.text)
    found = _whole_words(wanted).search(line, max(start, 0))
    return start >= 0 and bool(
        found and not line[start + len(command.text) : found.start()].strip()
    )


def _is_program(wanted: str, given: str) -> bool:
    if "/" in wanted:
        return _is_word(wanted, given)
    name = posixpath.basename(given)
    return wanted == program_of(given) or fnmatchcase(name, wanted) or _is_release(wanted, name)


def _is_release(wanted: str, name: str) -> bool:
    """`python3.12` is a `python3`."""
    return wanted[-1:].isdigit() and name.startswith(f"{wanted}.")


def _has_arguments(wanted: Sequence[str], given: Sequence[str], program: str) -> bool:
    """Options may stand anywhere. The other words keep their order, a subcommand first."""
    options = [word for word in wanted if word.startswith("-")]
    if not all(_has_option(option, given) for option in options):
        return False
    plain = [word for word in wanted if not word.startswith("-")]
    leads = bool(plain and program and plain[0] == wanted[0] and _SUBCOMMAND.fullmatch(plain[0]))
    if leads and program_of(program) not in _TAKE_FILES and plain[0] not in _subcommands(given):
        return False
    rest = (word.partition("=")[2] if word.startswith("-") else word for word in given)
    return all(any(_is_word(each, word) for word in rest) for each in plain)


def _subcommands(arguments: Sequence[str]) -> list[str]:
    """Return the first word that is no option, and the next ones if it may be an option's value."""
    found = []
    for before, word in zip(["", *arguments], arguments, strict=False):
        if not word.startswith(("-", "+")):
            found.append(word)
            if not before.startswith("-") or _TAKES_NO_VALUE.fullmatch(before):
                break
    return found


def _has_option(wanted: str, given: Sequence[str]) -> bool:
    pairs = [f"{word}={value}" for word, value in zip(given, [*given[1:], ""], strict=False)]
    if any(fnmatchcase(word, wanted) or word.startswith(f"{wanted}=") for word in given):
        return True
    if "=" in wanted:
        return wanted in pairs
    letters = {letter for word in given if _SHORT_OPTIONS.fullmatch(word) for letter in word}
    return bool(_SHORT_OPTIONS.fullmatch(wanted)) and letters.issuperset(wanted)


def _is_word(wanted: str, given: str) -> bool:
    if not (wanted and given) or wanted == given:
        return wanted == given
    if re.match(rf"{re.escape(wanted)}(?:[=<>~]=|[@<>\[]|::)", given):
        return True  # A package with its version, or a file with one of its tests.
    wanted, given = posixpath.normpath(wanted), posixpath.normpath(given)
    is_absolute = given.startswith(("/", "$", "../")) and not wanted.startswith("/")
    return fnmatchcase(given, wanted) or (is_absolute and fnmatchcase(given, f"*/{wanted}"))


@lru_cache(maxsize=1024)
def _whole_words(words: str) -> re.Pattern[str]:
    """So that `rm` is not found in `ruff format`."""
    words = words.strip()
    before = r"(?<!\w)" if re.match(r"\w", words) else ""
    after = r"(?!\w)" if re.search(r"\w$", words) else ""
    return re.compile(before + r"\s+".join(map(re.escape, words.split())) + after)
