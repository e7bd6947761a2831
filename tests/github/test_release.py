"""The release workflow's own steps, against an origin on disk."""

import subprocess

from fairtrial import __version__
from tests.support.act import ACTION, ROOT


def release(folder, *words):
    command = [ROOT / ".ci/release", *words]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_a_tag_must_be_the_version_and_the_examples_name_its_major():
    assert release(ROOT, "check", f"v{__version__}").returncode == 0
    refused = release(ROOT, "check", "v0.0.0")
    assert (refused.returncode, f"__version__ is {__version__}" in refused.stderr) == (1, True)
    assert ACTION.endswith(f"@v{__version__.partition('.')[0]}")


def test_the_major_tag_follows_its_newest_release(repo):
    def cut(tag):
        commit = repo.commit({"version": tag})
        repo.git("tag", "--annotate", "--message=A release", tag)
        clone = repo.home / tag
        repo.git("clone", "-q", "--depth=1", f"--branch={tag}", repo.path.as_uri(), clone)
        assert release(clone, "major", tag).returncode == 0
        return commit

    assert cut("v0.9.0") == repo.git("rev-parse", "v0")
    assert cut("v1.0.0") == repo.git("rev-parse", "v1")
    newest = cut("v0.10.0")
    cut("v0.9.1")
    assert repo.git("rev-parse", "v0") == newest
