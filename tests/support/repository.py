"""A git repository that a test builds up."""

import itertools
import os
import subprocess

import yaml

from tests.support import command_line, versions


class Repository:
    def __init__(self, path, home):
        self.path = path
        self.home = home
        self._runs = itertools.count(1)
        path.mkdir(parents=True)
        self.git("init", "-q", "-b", "main")

    def git(self, *args):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        env = {"PATH": os.environ["PATH"], "HOME": str(self.home)}
        return subprocess.check_output(
            ["git", *identity, *args], cwd=self.path, env=env, text=True
        ).strip()

    def write(self, files):
        """Takes text, bytes, a dict to write as YAML, or None to remove the file."""
        for name, content in files.items():
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            elif isinstance(content, dict):
                path.write_text(yaml.safe_dump(versions.applied_to(content), sort_keys=False))
            else:
                path.write_bytes(content.encode() if isinstance(content, str) else content)

    def commit(self, files=None, message="Change"):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def fairtrial(self, *args, env=None, cwd="."):
        environment = command_line.environment(self.home, **(env or {}))
        return command_line.run(args, self.path / cwd, environment)

    def run(self, *args, env=None, cwd="."):
        """`fairtrial run`, into a new folder beside the repository unless --out is given."""
        out = [] if "--out" in args else ["--out", self.path.parent / f"out-{next(self._runs)}"]
        return self.fairtrial("run", *args, *out, env=env, cwd=cwd)

    def start(self, *args, env=None):
        """`fairtrial` in the background, for a test to signal or to type into."""
        return subprocess.Popen(
            [command_line.EXECUTABLE, *map(str, args)],
            cwd=self.path,
            env=command_line.environment(self.home, **(env or {})),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
