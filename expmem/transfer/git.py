"""A remote's newest commit, as files in memory, and a new commit on top of it.

There is no work tree and git merges nothing, so no filter, line-ending rule or conflict marker can touch a file.
"""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Callable, Mapping
from datetime import datetime
from pathlib import Path
from urllib.parse import unquote

from expmem.errors import InvalidInput, StoreError
from expmem.model.redaction import redact
from expmem.model.text import one_line
from expmem.transfer.names import check_sizes
from expmem.transfer.supervisor import run_supervised

# Set when expmem is run from a git hook, they would point git at that repository.
_OF_ANOTHER_REPOSITORY = re.compile(
    r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|NAMESPACE|PREFIX|SHALLOW_FILE|GRAFT_FILE|QUARANTINE_PATH"
    r"|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES)"
)
_OPTIONS = (
    "init.defaultBranch=main",
    "protocol.ext.allow=never",
    "gc.auto=0",
    f"core.hooksPath={os.devnull}",  # the user's global hooks are meant for their code
    "user.useConfigOnly=true",
    "core.ignoreCase=false",  # on Windows and macOS, fast-import would write a.json over A.json
)
_LOST_THE_RACE = re.compile(r"\[rejected\]|cannot lock ref|failed to update ref|incorrect old value|already exists")
# A pasted password may hold a slash, which a port is followed by.
_USER = re.compile(r"(?<=://)(?:[^/\s:@\[]*:(?!\d*/)[^\s@]*/)?[^/\s]*@")
_TOKEN_CHARS = 32  # some servers take a token of no known form in place of the user name
_NOT_BARE = re.compile(r"refusing to update checked out branch|repository '.*' does not exist")
_NO_NEWS = ("hint:", "To ", "error: failed to push some refs")
_CAUSE_CHARS = 300


class Overtaken(StoreError):
    """Another machine pushed first."""


def checked_url(url: str) -> str:
    """Check a remote's address. A folder becomes absolute, so that it means the same from anywhere."""
    url = url.strip()
    if not url or not url.isprintable() or re.search(r"^(\w+://)?([^/]*@)?-", url):
        raise InvalidInput(f"{shown(url)[:200]!r} is no git remote: give a URL or a folder")
    folder = os.path.expanduser(url)
    return os.path.abspath(folder) if os.path.exists(folder) or ":" not in url else url


def shown(url: str) -> str:
    """Return the URL without a password or a token. A plain user name stays, since ssh needs it."""

    def is_secret(user: str) -> bool:
        return ":" in user or bool(redact(user)[1]) or (url.startswith("http") and len(user) > _TOKEN_CHARS)

    return _USER.sub(lambda user: "" if is_secret(user[0]) else user[0], url)


class Clone:
    def __init__(self, url: str, scratch: Path, seconds: float) -> None:
        if not shutil.which("git"):
            raise StoreError("sync needs git, which is not on the PATH")
        self._url = url
        self._seconds = seconds
        self._folder = scratch / "remote.git"
        options = ("--quiet", "--bare", "--no-local", "--depth=1", "--no-single-branch", "--no-tags", "--template=")
        self._run("reach", "clone", *options, "--", url, str(self._folder))
        refs = self._run("read", "for-each-ref", "--format=%(refname) %(objectname)", "refs/heads/").split()
        commits = dict(zip(refs[::2], refs[1::2], strict=True))
        head = self._run("read", "symbolic-ref", "HEAD").strip()
        # A remote whose HEAD names a branch that nobody has pushed must still lead every machine to the same one.
        self._branch = next((ref for ref in (head, b"refs/heads/main", *commits) if ref in commits), head)
        self._parent = commits.get(self._branch)
        self._blobs = self._list() if self._parent else {}

    @property
    def names(self) -> list[str]:
        return list(self._blobs)

    def read(self, wanted: Callable[[str], bool]) -> dict[str, bytes]:
        blobs = {name: blob for name, blob in self._blobs.items() if wanted(name)}
        check_sizes(shown(self._url), ((name, size) for name, (_, size) in blobs.items()))
        asked = b"".join(blob + b"\n" for blob, _ in blobs.values())
        stream = self._run("read", "cat-file", "--batch", "--buffer", data=asked)
        files, position = {}, 0
        for name, (_, size) in blobs.items():
            start = stream.index(b"\n", position) + 1
            files[name], position = stream[start : start + size], start + size + 1
        return files

    def push(self, changes: Mapping[str, bytes | None], message: str, now: datetime) -> None:
        """Commit the changes and push them. None removes a file. The push is never forced."""
        script = [b"commit refs/heads/outgoing-of-expmem", b"committer " + self._identity(now), _data(message.encode())]
        script += [b"from " + self._parent] if self._parent else []
        for name, data in changes.items():
            path = b'"' + b"".join(b"\\%03o" % byte for byte in name.encode()) + b'"'
            script += [b"D " + path] if data is None else [b"M 100644 inline " + path, _data(data)]
        self._run("write to", "fast-import", "--quiet", "--done", data=b"\n".join([*script, b"done\n"]))
        target = f"refs/heads/outgoing-of-expmem:{os.fsdecode(self._branch)}"
        self._run("push to", "push", "--quiet", *self._receiver(), "--", self._url, target)

    def _receiver(self) -> list[str]:
        """Return the option that makes a remote in a folder run its own hooks, and not the user's global ones.

        The git that receives there is started without our options.
        """
        folder = unquote(self._url.removeprefix("file://")) if self._url.startswith("file://") else self._url
        if not os.path.isabs(folder):
            return []
        own = self._git("config", "--file", os.path.join(folder, "config"), "core.hooksPath").stdout.strip()
        return [f"--receive-pack=git -c {shlex.quote('core.hooksPath=' + os.fsdecode(own or b'hooks'))} receive-pack"]

    def _list(self) -> dict[str, tuple[bytes, int]]:
        """List the plain files of the commit. A link or a submodule is never followed."""
        blobs = {}
        listing = self._run("read", "ls-tree", "-r", "-z", "--long", os.fsdecode(self._branch))
        for entry in filter(None, listing.split(b"\0")):
            about, _, path = entry.partition(b"\t")
            mode, _, blob, size = about.split()
            if mode.startswith(b"100") and (name := path.decode(errors="replace")).encode() == path:
                blobs[name] = (blob, int(size))
        return blobs

    def _identity(self, now: datetime) -> bytes:
        """Return the commit's author: the user, where git has been told one."""
        done = self._git("var", "GIT_COMMITTER_IDENT")
        return done.stdout.strip() or b"expmem <expmem@localhost> %d +0000" % now.timestamp()

    def _run(self, action: str, *arguments: str, data: bytes = b"") -> bytes:
        try:
            done = self._git(*arguments, data=data)
        except subprocess.TimeoutExpired:
            late = f"git had not finished after {self._seconds:g} seconds (sync.timeout)"
            raise StoreError(f"cannot {action} {shown(self._url)}: {late}") from None
        if done.returncode == 0:
            return done.stdout
        lines = [line for line in done.stderr.decode(errors="replace").splitlines() if not line.startswith(_NO_NEWS)]
        cause = one_line(redact(_USER.sub("", " ".join(lines)))[0])
        if _NOT_BARE.search(cause):  # git's own advice here is to change the checkout's configuration
            cause = "no bare git repository is there (`git init --bare FOLDER` makes one)"
        error = Overtaken if arguments[0] == "push" and _LOST_THE_RACE.search(cause) else StoreError
        if len(cause) > 2 * _CAUSE_CHARS:  # a server's banner may come before the reason, and git's advice after it
            cause = f"{cause[:_CAUSE_CHARS]} … {cause[-_CAUSE_CHARS:]}"
        raise error(f"cannot {action} {shown(self._url)}: {cause}")

    def _git(self, *arguments: str, data: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        environment = {name: value for name, value in os.environ.items() if not _OF_ANOTHER_REPOSITORY.fullmatch(name)}
        options = [part for option in _OPTIONS for part in ("-c", option)]
        place = [] if arguments[0] == "clone" else [f"--git-dir={self._folder}"]
        command, folder = ["git", *options, *place, *arguments], self._folder.parent
        environment["LANGUAGE"] = "en"  # its reasons for refusing a push are read above
        try:
            if arguments[0] in ("clone", "push"):
                return run_supervised(command, folder, environment, self._seconds)
            # The others wait for nobody but us, and end when their pipes close.
            return subprocess.run(command, input=data, capture_output=True, cwd=folder, env=environment)
        except OSError as error:
            raise StoreError(f"sync needs git, which could not be run: {error.strerror}") from error


def _data(data: bytes) -> bytes:
    return b"data %d\n%s" % (len(data), data)
