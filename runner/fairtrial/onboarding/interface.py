"""The names, signatures and texts that a change brings in and that its tests depend on.

It reads lines and brackets, and no grammar, so that one reader serves each usual language.
"""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

from fairtrial.files import File, Files
from fairtrial.onboarding.messages import added_lines

MOST_TEXTS = 12
_LONGEST_SIGNATURE = 600
_SHORTEST_FRAGMENT = 6
_LARGEST_FILE = 1 << 20

_WORD = re.compile(r"[A-Za-z_$][\w$]*")
_LITERAL = r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`[^`\n]*`"""
_PROSE = re.compile(
    rf'"""(?s:.*?)"""|\'\'\'(?s:.*?)\'\'\'|({_LITERAL})|(?<!\S)(?:/\*(?s:.*?)\*/|//.*|#(?![\w\[]).*)'
)
_PLACEHOLDER = re.compile(r"\$?\{[^{}]*\}|%[sdrv]|\\[nt]")
_DEFINITION = re.compile(
    r"(?:(?:export|default|declare|abstract|async|static|readonly|public|private|protected|get"
    r"|set|unsafe|const(?= fn)|pub(?:\(\w+\))?) +)*"
    r"(?:(?P<holder>class|interface|struct|enum|trait|impl|type|module|namespace)"
    r"(?:(?<=impl)<.*?>)? +(?:[\w:<>']+ for +)?"
    r"|(?P<keyword>def|function\*?|fn|func(?: \([^)]*\))?|const|let|var) +)?"
    r"(?P<name>[A-Za-z_$][\w$]*)(?P<rest>.*)"
)
_GO_GROUP = re.compile(r"^(const|var|type) \(\r?\n((?s:.*?))^\)", re.M)
_RAISED = re.compile(r"\b(?:raise|throw new) +(?:\w+\.)*([A-Z]\w*)")
_NO_NAMES = frozenset({"if", "else", "for", "while", "try", "except", "finally", "switch", "from"})
_IS_FUNCTION = re.compile(r"= *(?:async *)?(?:function\b|(?:<.*>)?\(|\w+ *=>)")


@dataclass(frozen=True)
class Definition:
    holder: str
    """The class or the like that it is a member of. Empty at a file's top."""
    name: str
    signature: str


@dataclass(frozen=True)
class Interface:
    signatures: dict[str, list[str]]
    """By the file that has them."""
    texts: list[str]
    """Messages and other strings."""

    def told(self) -> str:
        """Return it as paragraphs of a prompt."""
        lines = []
        if self.signatures:
            lines += ["", "Hidden tests use these names, so keep to them:"]
        for path, signatures in self.signatures.items():
            lines += ["", f"In {path}:", *(f"    {each}" for each in signatures)]
        if self.texts:
            lines += ["", "Hidden tests look for these exact texts:", ""]
            lines += [f"    {text}" for text in self.texts[:MOST_TEXTS]]
        return "".join(f"{line}\n" for line in lines)


def needed(before: Files, after: Files, old_tests: Files, new_tests: Files) -> Interface:
    """Find what the tests' new lines take from the source's change."""
    tests = "\n".join(added_lines(_code(old_tests), _code(new_tests)))
    before, after = _code(before), _code(after)
    old_source = "\n".join(file.text for file in before.values())
    known = set(_WORD.findall("\n".join([old_source, *(f.text for f in old_tests.values())])))
    signatures = {}
    for path, file in after.items():
        old = before[path].text if path in before else ""
        found = [_shown(each) for each in _changed(old, file.text, tests)]
        told = known | set(_WORD.findall(" ".join(found)))
        found += [f"{name} (a field or an option)" for name in _fields(file.text, tests, told)]
        raised = set(_RAISED.findall("\n".join(added_lines(before, {path: file}))))
        found += [f"{name} (raised)" for name in sorted(raised & set(_WORD.findall(tests)))]
        if posixpath.basename(path).partition(".")[0] in ("__init__", "index", "lib", "mod"):
            found += [f"{name} (exported)" for name in _exports(old, file.text, tests, found)]
        if found:
            signatures[path] = list(dict.fromkeys(found))
    texts = _texts("\n".join(added_lines(before, after)), tests)
    listed = {word for each in signatures.values() for word in _WORD.findall(" ".join(each))}
    return Interface(signatures, [t for t in texts if t not in old_source and t not in listed])


def _code(files: Files) -> Files:
    """Return the text files without their comments and docstrings."""
    return {
        path: File(_PROSE.sub(lambda found: found[1] or "", file.text).encode())
        for path, file in files.items()
        if len(file.data) < _LARGEST_FILE and b"\0" not in file.data and "lock" not in path[-10:]
    }


def _changed(old: str, new: str, tests: str) -> Iterator[Definition]:
    """Yield the definitions that are new or different, and that the tests reach."""
    earlier = list(_definitions(old))
    used, keys = set(_WORD.findall(tests)), set(re.findall(r"(\w+)(?:=(?!=)|:)", tests))
    for each in _definitions(new):
        was = [e.signature for e in earlier if (e.holder, e.name) == (each.holder, each.name)]
        if _squeezed(each.signature) in map(_squeezed, was):
            continue
        is_public = not (each.holder or each.name).startswith("_")
        is_constructor = each.name in ("__init__", "constructor")
        is_named = (each.holder if is_constructor else each.name) in used
        new_words = set(_WORD.findall(each.signature)) - set(_WORD.findall(" ".join(was)))
        is_reached = is_named and (is_public or not each.holder or each.holder in used)
        has_new_option = was and is_public and keys & new_words  # Perhaps through a wrapper.
        if is_reached or has_new_option:
            yield each


def _definitions(text: str) -> Iterator[Definition]:
    """Yield what is defined at a file's top and in its classes, and nothing local."""
    around: list[tuple[int, str | None]] = []  # Each block's indent, and its name if it is a class.
    end, text = 0, _GO_GROUP.sub(lambda g: re.sub(r"(?m)^\t(?=\w)", f"{g[1]} ", g[2]), text)
    for line in re.finditer(r"^([ \t]*)(\S.*)", text, re.M):
        if line.start() < end:
            continue
        indent, found = len(line[1]), _DEFINITION.fullmatch(line[2].rstrip())
        around = [block for block in around if block[0] < indent]
        holders = [name for _, name in around]
        around.append((indent, found["name"] if found and found["holder"] else None))
        if found and None not in holders and _defines(found, bool(holders)):
            signature = _signature(text, line.start(2), line.start(2) + found.end("name"), found)
            end = line.start(2) + len(signature)
            tidy = re.sub(r"(?<=[(\[]) |,? (?=[)\]])", "", " ".join(signature.split()))
            yield Definition(".".join(filter(None, holders)), found["name"], tidy)


def _defines(found: re.Match[str], is_member: bool) -> bool:
    if found["holder"] or found["keyword"]:
        return True
    follows = r" *[?!]?[:=(<,]|$| +[\w*\[]" if is_member else r" *(?::|=(?!=)|\(\) *\{)"
    return found["name"] not in _NO_NAMES and bool(re.match(follows, found["rest"]))


def _signature(text: str, start: int, after_name: int, found: re.Match[str]) -> str:
    """Return a definition up to where its body or value begins."""
    is_function = _IS_FUNCTION.search(found["rest"]) and found["keyword"] in ("const", "let", "var")
    ends = {"\n", "{", ";", "=>" if is_function else "="}
    if found["keyword"] == "def" or found["holder"] == "class":
        ends.add(":")
    if found["holder"] == "type":
        ends.discard("=")
    depth, marks = 0, re.compile(rf"{_LITERAL}|=>|->|[][(){{}}<>=:;\n]")
    for mark in marks.finditer(text, after_name, start + _LONGEST_SIGNATURE):
        if not depth and mark[0] in ends:
            whole = text[start : mark.start()].rstrip()
            if is_function and mark[0] in ("\n", ";"):
                return whole.partition("=")[0].rstrip()  # A value in brackets is the answer.
            return whole
        depth += (mark[0] in ("(", "[")) - (mark[0] in (")", "]"))
    return text[start:after_name]


def _fields(source: str, tests: str, known: set[str]) -> list[str]:
    """Return new attributes and keys, which have no definition of their own."""
    attribute, key = r"\.([A-Za-z_]\w*)\b(?!\()", r"[{,]\s*([A-Za-z_]\w*):"
    offered = {*re.findall(attribute, source), *re.findall(key, source)}
    asked = {*re.findall(attribute, tests), *re.findall(key, tests), *re.findall(r"(\w+)=", tests)}
    return sorted((offered & asked) - known)


def _exports(old: str, new: str, tests: str, told: list[str]) -> list[str]:
    """Return the names that a package's front file newly takes from its other files."""
    imports = re.findall(r"\b(?:import|export|use)\b *(\([^)]*\)|\{[^}]*\}|[\w ,:]+)", new)
    names = set(_WORD.findall(" ".join(imports))) & set(_WORD.findall(tests))
    return sorted(names - set(_WORD.findall(" ".join([old, *told, "as from type const"]))))


def _texts(source: str, tests: str) -> list[str]:
    """Return the strings, or parts of strings, that both the source and the tests spell out."""
    wanted = {literal[1:-1] for literal in re.findall(_LITERAL, tests)}
    shared = set()
    for literal in re.findall(_LITERAL, source):
        if literal[1:-1] in wanted and re.search(r"\w{3}", literal):
            shared.add(literal[1:-1])
        for fragment in map(str.strip, _PLACEHOLDER.split(literal[1:-1])):
            pairs = (sorted((fragment, each.strip()), key=len) for each in wanted)
            shared |= {a for a, b in pairs if len(a) >= _SHORTEST_FRAGMENT and a in b}
    return sorted(text for text in shared if not any(text in other for other in shared - {text}))


def _shown(definition: Definition) -> str:
    holder = definition.holder
    return f"{definition.signature} (in {holder})" if holder else definition.signature


def _squeezed(text: str) -> str:
    return "".join(text.split())
