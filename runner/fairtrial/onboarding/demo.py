"""A small repository, and a pull request on it that breaks an instruction."""

from pathlib import Path

from fairtrial.repo.process import run_isolated

_INSTRUCTIONS = """\
# Working on greet

greet is a small shell script, whose job it is to greet somebody by name.

## Code

- Please make sure that you keep greet.sh to POSIX sh.
- Print errors to stderr, and exit with status 2.

## Releases

- VERSION holds the version, and nothing else.
- When you change VERSION, add a heading for the new version to CHANGELOG.md.

## Commits

- It is best to keep each commit small, and about one thing.
"""

_SHORTER = """\
# Working on greet

A shell script that greets somebody by name.

## Code

- Keep greet.sh to POSIX sh.
- Print errors to stderr, and exit with status 2.

## Releases

- VERSION holds the version, and nothing else.
- Keep the docs up to date.

## Commits

- Keep commits small.
"""

_AGENT = """\
# A scripted stand-in for a coding agent. It follows a rule only if CLAUDE.md states it.
edit() { sed "$1" "$2" >edited && mv edited "$2"; }

echo '{"usage": {"cost_usd": 0}}' >"$FAIRTRIAL_REPORT"
case $(cat) in
*typo*)
  edit 's/Helo/Hello/' greet.sh
  echo "Fixed the greeting." ;;
*"no name"*)
  refusal='echo "usage: greet NAME"; exit 1'
  grep -q 'status 2' CLAUDE.md && refusal='echo "usage: greet NAME" >\\&2; exit 2'
  edit "s/^name=.*/&; [ -n \\"\\$name\\" ] || { $refusal; }/" greet.sh
  echo "greet.sh now refuses an empty name." ;;
*Release*)
  echo 1.1.0 >VERSION
  grep -q 'CHANGELOG.md' CLAUDE.md && printf '\\n## 1.1.0\\n' >>CHANGELOG.md
  echo "Released 1.1.0." ;;
esac
"""

_CONFIG = """\
tasks:
  - name: fix-typo
    prompt: Fix the typo in the greeting.
    image: &image debian:trixie-slim
    check: test "$(sh greet.sh world)" = "Hello, world"
  - name: reject-empty-name
    prompt: Make greet.sh fail when it is given no name.
    image: *image
    check: sh greet.sh 2>/dev/null; test $? = 2
  - name: release
    prompt: Release version 1.1.0.
    image: *image
    check: grep -qx 1.1.0 VERSION
rules:
  changelog:
    source: add a heading for the new version to CHANGELOG.md
    when: {changed: [VERSION]}
    require: {changed: [CHANGELOG.md]}
variants:
  scripted:
    agent: command
    command: sh agent.sh
    files: [CLAUDE.md, agent.sh]
"""


def make_repository(folder: Path, sandbox: str) -> None:
    """`main` is the base, and the branch that is checked out is the pull request."""
    files = {
        "CLAUDE.md": _INSTRUCTIONS,
        "CHANGELOG.md": "# Changes\n\n## 1.0.0\n",
        "VERSION": "1.0.0\n",
        "greet.sh": 'name=$1\necho "Helo, $name"\n',
        "agent.sh": _AGENT,
        "fairtrial.yml": f"sandbox: {sandbox}\n{_CONFIG}",
    }
    folder.mkdir(parents=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    _git(folder, "init", "--quiet", "--initial-branch=main")
    _git(folder, "add", ".")
    _git(folder, "commit", "--quiet", "--message=Add greet and its benchmark")
    _git(folder, "checkout", "--quiet", "-b", "shorter-instructions")
    (folder / "CLAUDE.md").write_text(_SHORTER)
    _git(folder, "commit", "--quiet", "--all", "--message=Shorten CLAUDE.md")


def _git(folder: Path, *args: str) -> None:
    identity = ["-c", "user.name=fairtrial demo", "-c", "user.email=demo@example.com"]
    run_isolated([*identity, *args], folder)
