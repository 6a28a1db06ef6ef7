"""Reads what identifies a git checkout. Standard library only."""

import os
from contextlib import suppress
from pathlib import Path

from expmem.workspaces.keys import as_text, remote_key

_GIT_SECONDS = 10

if os.name == "nt":  # or Windows would run a git.exe that came with the cloned project
    os.environ.setdefault("NoDefaultCurrentDirectoryInExePath", "1")


def find_checkout(folder: Path) -> tuple[Path, Path | None]:
    """Return the top of the checkout that holds the folder, and its git folder."""
    home = Path(os.path.realpath(os.path.expanduser("~")))
    for root in (folder, *folder.parents):
        if root == home != folder:  # a repository of dotfiles does not make one project of everything below it
            break
        if not os.path.exists(os.path.join(root, ".git")):
            continue
        git = root / ".git"
        if os.path.isfile(git):
            git = (root / os.fsdecode(git.read_bytes()).removeprefix("gitdir:").strip()).resolve()
        if os.path.isfile(git / "HEAD"):
            return root, git
    return folder, None


def shared_folder(git: Path) -> Path:
    """Return the git folder that all worktrees of the repository share."""
    pointer = git / "commondir"
    return (git / os.fsdecode(pointer.read_bytes()).strip()).resolve() if pointer.is_file() else git


def worktrees(git: Path) -> list[Path]:
    """Return the folders of the repository's linked worktrees, also those deleted behind git's back."""
    folders = []
    for pointer in (git / "worktrees").glob("*/gitdir"):
        with suppress(OSError, ValueError):
            folders.append(Path(os.path.realpath(pointer.parent / os.fsdecode(pointer.read_bytes()).strip())).parent)
    return folders


def birth(git: Path) -> str:
    """Return the time of a file that git writes once. It tells a new clone from the one whose inode it got."""
    with suppress(OSError):
        return str((git / "description").stat().st_ctime_ns)
    return ""


def root_commit(git: Path) -> str | None:
    """Return the first commit, "" if there is none yet, or None if git did not answer."""
    return _git(git, "rev-list", "--max-parents=0", "--first-parent", "HEAD", "--")


def remote(git: Path) -> str | None:
    """Return the key of origin, or else of the first remote that is no folder."""
    urls = _git(git, "config", "--file", str(git / "config"), "--get-regexp", r"^remote\..*\.url$")
    lines = as_text(urls or "").splitlines()
    lines.sort(key=lambda line: not line.startswith("remote.origin.url "))
    return next((key for line in lines if (key := remote_key(line.partition(" ")[2].strip()))), None)


def folder_remote(checkout: Path) -> str | None:
    """Return a key for origin if that is a bare repository in a folder. Another checkout does not count."""
    git = checkout / ".git"
    url = _git(git, "config", "--file", str(git / "config"), "remote.origin.url")
    if not url or remote_key(url):
        return None
    folder = Path(os.path.realpath(checkout / url.removeprefix("file://")))
    if folder.name == ".git" or os.path.exists(folder / ".git"):
        return None
    return f"git:{as_text(folder.as_posix()).removesuffix('.git')}"


def _git(git: Path, *arguments: str) -> str | None:
    """Return what git prints, or None where it is missing or too slow."""
    import subprocess

    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        done = subprocess.run(
            ["git", f"--git-dir={git}", *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=environment,
            timeout=_GIT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return os.fsdecode(done.stdout).strip() if done.returncode == 0 else ""
