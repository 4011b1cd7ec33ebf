"""A team's files. A role reaches them only through the mounts of its commands."""

import json
from dataclasses import dataclass
from pathlib import Path

from arms.sandbox import HOME, Mount, trees
from arms.sandbox.shell import Shell, ShellResult
from arms.sandbox.trees import Tree
from simengine._base.errors import RunError
from simengine._base.team_events import Area, Role

PLACES: dict[Area, str] = {
    "spec": "/task/spec.md",
    "brief": "/task/brief.md",
    "workspace": "/workspace",
    "reports": "/reports",
    "attestation": "/submission/attestation.json",
}
WORKSPACE = PLACES["workspace"]
DIFFS = "/diffs"
_REPOSITORY = "/repository"
_NOT_WORK = (".git", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".coverage")
_MAX_ATTESTATION_BYTES = 2**20

_BRANCH = f"""set -e
git init -q --bare {_REPOSITORY} && cd {_REPOSITORY}
git worktree add -q -b "$1" {WORKSPACE} "$(git commit-tree -m empty "$(git mktree </dev/null)")"
cp -a /base/. {WORKSPACE} && cd {WORKSPACE}
git add -Af && git commit -q --amend --allow-empty -m "The shared workspace"
"""
# These two use no repository, so no setting or hook that a role made has any say.
_DIFF = "git diff --no-index --no-prefix --no-renames --binary --output=/out/diff a b; s=$?; exit $((s == 1 ? 0 : s))"
_APPLY = "GIT_DIR=/none git apply --whitespace=nowarn"


@dataclass
class _Worktree:
    """A worktree of a repository that belongs to one role alone."""

    folder: Path
    base: Tree


class TeamFiles:
    """The folders on the host that hold a team's task, workspace, reports, worktrees and diffs."""

    def __init__(self, folder: Path, shell: Shell, spec: str, brief: str, workspace: Tree, reports: Tree) -> None:
        self.spec, self.brief = spec, brief
        self._folder, self._shell = folder, shell
        texts = {"spec": spec, "brief": brief, "attestation": ""}
        trees.write_tree(folder, {name: trees.TreeEntry(text.encode()) for name, text in texts.items()})
        for name, tree in {"workspace": workspace, "reports": reports, "diffs": {}}.items():
            trees.write_tree(folder / name, tree)
        self._work = work_in(workspace)
        self._worktrees: dict[str, _Worktree] = {}
        self.waiting: dict[str, bytes] = {}  # the diffs that were handed back and not yet applied, by author

    async def run(self, role: Role, script: str, *arguments: str, stdin: bytes = b"") -> ShellResult:
        areas = {area: self._folder / area for area in (*role.reads, *role.writes)}
        mounts = [Mount(self._folder / "diffs", DIFFS)] if "apply_diff" in role.tools else []
        if own := self._worktrees.get(role.name):
            areas["workspace"] = own.folder / "tree"
            mounts.append(Mount(own.folder / "repository", _REPOSITORY, writable=True))
        mounts += [Mount(path, PLACES[area], area in role.writes) for area, path in areas.items()]
        cwd = WORKSPACE if "workspace" in areas else HOME
        ran = await self._shell.run(script, *arguments, mounts=mounts, cwd=cwd, stdin=stdin)
        for mount in mounts:
            if mount.writable:
                _within_limits(mount.host, role.name)
        return ran

    def read(self, area: Area) -> Tree:
        try:
            return trees.read_tree(self._folder / area, unlock=True)
        except trees.TreeTooLarge as limits:
            raise RunError(f"the team flooded the {area}, past the limit of {limits}") from None

    def take_changes(self) -> tuple[str, ...]:
        """The files of the shared workspace that have changed since the last call."""
        before, self._work = self._work, work_in(self.read("workspace"))
        return trees.differences(before, self._work)

    @property
    def attestation(self) -> bytes:
        """The attestation's content. Roles see it as a mount point, so none can have put a link in its place."""
        with (self._folder / "attestation").open("rb") as file:
            return file.read(_MAX_ATTESTATION_BYTES)

    def withdraw_attestation(self) -> None:
        (self._folder / "attestation").unlink()
        (self._folder / "attestation").touch()

    def attests_a_pass(self) -> bool:
        try:
            return str(json.loads(self.attestation)["verdict"]).strip().lower() == "pass"
        except (ValueError, LookupError, TypeError, RecursionError):
            return False

    async def branch(self, role: str) -> None:
        """Bring the role's worktree up to date with the shared workspace, unless its diff is still waiting."""
        if old := self._worktrees.get(role):
            if role in self.waiting or old.base == self._work == self._work_of(role):
                return
            trees.remove(old.folder)
        folder = trees.write_tree(self._folder / f"worktree-{role}", {})
        mounts = [
            Mount(trees.write_tree(folder / "base", self._work), "/base"),
            Mount(trees.write_tree(folder / "tree", {}), WORKSPACE, writable=True),
            Mount(trees.write_tree(folder / "repository", {}), _REPOSITORY, writable=True),
        ]
        _check_git(await self._shell.run(_BRANCH, role, mounts=mounts))
        self._worktrees[role] = _Worktree(folder, self._work)

    async def hand_back(self, role: str) -> bytes:
        """Return a diff of all that the role has changed in its worktree, committed or not."""
        with trees.scratch_folder() as scratch:
            mounts = [
                Mount(self._worktrees[role].folder / "base", "/a"),
                Mount(trees.write_tree(scratch / "b", self._work_of(role)), "/b"),
                Mount(trees.write_tree(scratch / "out", {}), "/out", writable=True),
            ]
            _check_git(await self._shell.run(_DIFF, mounts=mounts))
            diff = (scratch / "out" / "diff").read_bytes()
        self._drop_diff(role)
        if diff:
            self.waiting[role] = diff
            (self._folder / "diffs" / f"{role}.diff").write_bytes(diff)
        return diff

    async def apply(self, author: str) -> str | None:
        """Applies all of a waiting diff, or none of it and gives the conflict. Either way it waits no longer."""
        mounts = [Mount(self._folder / "workspace", WORKSPACE, writable=True)]
        ran = await self._shell.run(_APPLY, mounts=mounts, cwd=WORKSPACE, stdin=self.waiting[author])
        self._drop_diff(author)
        if ran.status in (1, 128):
            return ran.text.strip()[:2000]
        _check_git(ran)
        return None

    def _drop_diff(self, author: str) -> None:
        self.waiting.pop(author, None)
        (self._folder / "diffs" / f"{author}.diff").unlink(missing_ok=True)

    def _work_of(self, role: str) -> Tree:
        return work_in(trees.read_tree(self._worktrees[role].folder / "tree"))


def work_in(tree: Tree) -> Tree:
    """Return the tree without what tools leave behind, such as caches."""
    return trees.without(tree, *_NOT_WORK)


def _within_limits(path: Path, role: str) -> None:
    try:
        trees.tidy(path)
    except trees.TreeTooLarge as limits:
        raise RunError(f"{role} flooded its files, past the limit of {limits}") from None


def _check_git(ran: ShellResult) -> None:
    if ran.status != 0:
        raise RunError(f"git failed on a worktree ({ran.ending}): {' '.join(ran.text.split())[-300:]}")
