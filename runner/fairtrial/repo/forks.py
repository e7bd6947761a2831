"""Chooses the commit that a branch is compared with."""

from contextlib import suppress

from fairtrial.repo.git import Git, GitError
from fairtrial.repo.trees import Tree

_USUAL_DEFAULTS = ("main", "master", "trunk")


def base_for(head: Tree, ref: str) -> tuple[Tree, str | None]:
    """Return the base that `ref` stands for, and what the user should be told about it.

    The default branch's name stands for the commit where the head left it, so that a branch is
    not blamed for lacking later work. Any other ref is taken as given.
    """
    base, git = head.at(ref), head.git
    assert git and base.commit
    tip = head.commit or git.commit("HEAD")
    fork_point = git.fork_point(base.commit, tip) if tip else None
    if fork_point == base.commit:
        return base, None
    if fork_point and _is_default_branch(git, ref):
        return head.at(fork_point), (
            f"{ref} has moved on, so the base is {fork_point:.7}, where this branch left it. "
            f"To compare with its newest commit, give {base.commit:.7} as the base."
        )
    if not fork_point and git.shallow:
        return base, (
            f"This clone is too shallow to show whether {ref} is an ancestor of the head. "
            "If it is not, what the head lacks of it counts as part of the change."
        )
    return base, (
        f"{ref} is not an ancestor of the head, "
        "so what the head lacks of it counts as part of the change."
    )


def _is_default_branch(git: Git, ref: str) -> bool:
    name = ref.removeprefix("refs/heads/").removeprefix("refs/remotes/")
    for remote in git.run("remote").decode(errors="replace").split() or ["origin"]:
        name = name.removeprefix(f"{remote}/")
    return ref == "origin/HEAD" or name == _default_branch(git)


def _default_branch(git: Git) -> str | None:
    with suppress(GitError):
        target = git.run("symbolic-ref", "-q", "refs/remotes/origin/HEAD").decode(errors="replace")
        return target.strip().removeprefix("refs/remotes/origin/")
    for name in _USUAL_DEFAULTS:
        if git.commit(name) or git.commit(f"origin/{name}"):
            return name
    return None
