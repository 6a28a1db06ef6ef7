import os

import pytest
from support import Clock, git, open_memory


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def machine(tmp_path, clock):
    """Opens a store of its own for each name."""
    opened = []

    def open_one(name, workspace=None, clock=clock):
        opened.append(open_memory(tmp_path / name, workspace=workspace, watch=False, clock=clock))
        return opened[-1]

    yield open_one
    for memory in opened:
        memory.close()


@pytest.fixture
def laptop(machine):
    return machine("laptop")


@pytest.fixture
def desktop(machine):
    return machine("desktop")


class Remote:
    """A bare repository."""

    def __init__(self, path):
        path.mkdir(parents=True)
        git(path, "init", "--quiet", "--bare", "--template=")
        self.path, self.url = path, str(path)

    def sync(self, *machines, **options):
        return [memory.transfer.sync(self.url, **options) for memory in machines][-1]

    def names(self):
        return git(self.path, "ls-tree", "-r", "-z", "--name-only", "HEAD").split("\0")[:-1]

    def commits(self):
        return int(git(self.path, "rev-list", "--count", "--all"))

    def checkout(self):
        folder = self.path.with_name(f"checkout-{os.urandom(4).hex()}")
        git(self.path, "clone", "--quiet", "--template=", self.url, folder)
        return folder

    def edit(self, files):
        """Commit files as a person would, with plain git."""
        folder = self.checkout()
        for name, data in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
        self.commit(folder)

    def commit(self, folder):
        git(folder, "add", "--all")
        git(folder, "commit", "--quiet", "--message", "By hand")
        git(folder, "push", "--quiet", "origin", "HEAD")


@pytest.fixture
def new_remote(tmp_path):
    return lambda name: Remote(tmp_path / "remotes" / f"{name}.git")


@pytest.fixture
def remote(new_remote):
    return new_remote("memory")


@pytest.fixture
def state():
    """All records of a store by library and id, in a form that two stores can be compared by."""

    def of(memory):
        return {
            (library.name, record.id): record.changed(path=None).to_json()
            for library in memory.libraries.list()
            for record in memory.scoped(library=library.name).list(workspace="*")
        }

    return of
