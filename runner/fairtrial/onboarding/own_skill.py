"""Installs fairtrial's own skill, with which a user's agent writes and proves their benchmark."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from fairtrial.agents.logins import user_file
from fairtrial.errors import ConfigError
from fairtrial.records.folder import write_atomically

SOURCE = Path(__file__).with_name("skills") / "fairtrial"
"""Its evals lie in a folder there, and are not installed."""


def personal_folders(environ: Mapping[str, str]) -> list[Path]:
    """Return Claude Code's folder for a user's skills, and the one that the other CLIs share."""
    claude = user_file(environ, "CLAUDE_CONFIG_DIR", ".claude", "skills")
    shared = user_file(environ, "", ".agents", "skills")
    if not (claude and shared):
        raise ConfigError("HOME is not set.", "Set it, or name a folder of skills with --to.")
    return [claude, shared]


def install(folders: Sequence[Path], *, force: bool) -> list[Path]:
    """Copy the skill into folders of skills, and return where it lies. Edits need `force`."""
    targets = [folder / SOURCE.name for folder in folders]
    texts = {
        target / file.name: file.read_text("utf-8")
        for target in targets
        for file in SOURCE.glob("*.md")
    }
    try:
        for path, text in texts.items():
            if not force and path.exists() and path.read_text("utf-8-sig", "replace") != text:
                raise ConfigError(
                    f"{path} differs from this version's, so nothing was written.",
                    "Add --force to replace it.",
                )
        for target in targets:
            target.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ConfigError(
            f"The skill cannot go to {error.filename}: {error.strerror}.",
            "Name another folder with --to.",
        ) from error
    for path, text in texts.items():
        write_atomically(path, text)
    return targets
