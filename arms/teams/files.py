"""A team's files. A role reaches them only through the mounts of its commands."""

import json
import os
import stat
from dataclasses import dataclass
from pathlib import Path

from arms.sandbox import HOME, Mount, trees
from arms.sandbox.shell import Shell, ShellResult
from arms.sandbox.trees import Tree, TreeEntry
from simengine._base.errors import RunError
from simengine._base.team_events import Area, Role

PLACES: dict[Area, str] = {
    "spec": "/task/spec.md",
    "brief": "/task/brief.md",
    "workspace": "/workspace",
    "reports": "/reports",
    "attestation": "/submission/attestation.json",
    "submission": "/submission",
    "corpus": "/task/corpus",
}
WORKSPACE, REPORTS, SUBMISSION = PLACES["workspace"], PLACES["reports"], PLACES["submission"]
_ATTESTATION = "attestation.json"
PASSING: Tree = {_ATTESTATION: TreeEntry(b'{"verdict": "pass", "checklist": []}')}  # a submission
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


@dataclass(frozen=True)
class Materials:
    """What a team begins with."""

    spec: str
    brief: str
    workspace: Tree
    reports: Tree
    corpus: Tree  # documents, for a role that does not see the workspace


@dataclass
class _Worktree:
    """A worktree of a repository that belongs to one role alone."""

    folder: Path
    base: Tree
    handed_back: Tree  # what it held when its latest diff was made
    applied: Tree  # what its next diff starts from: the base, unless a diff was applied while its role worked on


class TeamFiles:
    """The folders on the host that hold a team's task, workspace, reports, worktrees and diffs."""

    def __init__(self, folder: Path, shell: Shell, materials: Materials) -> None:
        self.spec, self.brief = materials.spec, materials.brief
        self._folder, self._shell, self._has_corpus = folder, shell, bool(materials.corpus)
        self._attestation = folder / "submission" / _ATTESTATION
        trees.write_tree(folder, {"spec": TreeEntry(self.spec.encode()), "brief": TreeEntry(self.brief.encode())})
        folders: dict[str, Tree] = {
            "workspace": materials.workspace,
            "reports": materials.reports,
            "corpus": materials.corpus,
            "submission": {_ATTESTATION: TreeEntry(b"")},
            "diffs": {},
            "shared": {place[1:]: TreeEntry(place.encode(), "link") for place in (WORKSPACE, REPORTS, SUBMISSION)},
        }
        for name, tree in folders.items():
            trees.write_tree(folder / name, tree)
        self._work = work_in(materials.workspace)
        self._worktrees: dict[str, _Worktree] = {}
        self.waiting: dict[str, bytes] = {}  # the diffs that were handed back and not yet applied, by author

    def readable(self, role: Role) -> list[Area]:
        return [area for area in role.reads if area != "corpus" or self._has_corpus]

    async def run(self, role: Role, script: str, *arguments: str, stdin: bytes = b"") -> ShellResult:
        areas = {area: self._folder / area for area in (*self.readable(role), *role.writes)}
        if "submission" in role.writes:  # a file that is mounted cannot be replaced
            areas.pop("attestation", None)
        elif "attestation" in areas:
            areas["attestation"] = self._attestation
        mounts = [Mount(self._folder / "shared", "/shared")]  # where TeamBench's documents say that things are
        mounts += [Mount(self._folder / "diffs", DIFFS)] if "apply_diff" in role.tools else []
        if own := self._worktrees.get(role.name):
            areas["workspace"] = own.folder / "tree"
            mounts.append(Mount(own.folder / "repository", _REPOSITORY, writable=True))
        mounts += [Mount(path, PLACES[area], area in role.writes) for area, path in areas.items()]
        cwd = WORKSPACE if "workspace" in areas else HOME
        ran = await self._shell.run(script, *arguments, mounts=mounts, cwd=cwd, stdin=stdin)
        for mount in mounts:
            if mount.writable:
                _within_limits(mount.host, role.name)
        # It is read and mounted from the host, where a link would lead anywhere.
        if not (os.path.lexists(self._attestation) and stat.S_ISREG(self._attestation.lstat().st_mode)):
            self.withdraw_attestation()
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
        with self._attestation.open("rb") as file:
            return file.read(_MAX_ATTESTATION_BYTES)

    @property
    def submission(self) -> Tree:
        """An empty attestation is none."""
        return {name: each for name, each in self.read("submission").items() if name != _ATTESTATION or each.content}

    def withdraw_attestation(self) -> None:
        if self._attestation.is_symlink() or not self._attestation.is_dir():
            self._attestation.unlink(missing_ok=True)
        else:
            trees.remove(self._attestation)
        self._attestation.touch()

    def attests_a_pass(self) -> bool:
        try:
            return str(json.loads(self.attestation)["verdict"]).strip().lower() == "pass"
        except (ValueError, LookupError, TypeError, RecursionError):
            return False

    async def branch(self, role: str) -> None:
        """Bring the role's worktree up to date with the shared workspace, unless its diff is still waiting."""
        if old := self._worktrees.get(role):
            if role in self.waiting or old.base == old.applied == self._work == self._work_of(role):
                return
            trees.remove(old.folder)
        folder = trees.write_tree(self._folder / f"worktree-{role}", {})
        mounts = [
            Mount(trees.write_tree(folder / "base", self._work), "/base"),
            Mount(trees.write_tree(folder / "tree", {}), WORKSPACE, writable=True),
            Mount(trees.write_tree(folder / "repository", {}), _REPOSITORY, writable=True),
        ]
        _check_git(await self._shell.run(_BRANCH, role, mounts=mounts))
        self._worktrees[role] = _Worktree(folder, self._work, self._work, self._work)

    async def hand_back(self, role: str) -> bytes:
        """Return a diff of all that the role has changed in its worktree, committed or not."""
        own = self._worktrees[role]
        own.handed_back = self._work_of(role)
        with trees.scratch_folder() as scratch:
            mounts = [
                Mount(trees.write_tree(scratch / "a", own.applied), "/a"),
                Mount(trees.write_tree(scratch / "b", own.handed_back), "/b"),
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
        self._worktrees[author].applied = self._worktrees[author].handed_back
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
