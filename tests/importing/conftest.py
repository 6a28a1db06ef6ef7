import shutil
from pathlib import Path

import pytest

from expmem.core.call import Call
from expmem.core.store import Store
from expmem.hosts.registry import log_readers
from expmem.importing.imports import import_from

SAMPLES = Path(__file__).parent.parent / "samples"


class Machine:
    """A store, as one command after another sees it."""

    def __init__(self, home):
        self.home = home
        self.call = Call(Store(home, log_readers, watch=False))
        self.archive = self.call.personal.archive

    def run(self, source, folder=None, **options):
        return import_from(self.call, source, folder, **options)

    def counts(self, source, folder=None, **options):
        report = self.run(source, folder, **options)
        return report.created, report.updated, report.skipped

    def records(self):
        self.archive.refresh(scan=True)
        return self.archive.views(self.archive.catalogue.select())

    def record(self, word):
        [record] = [record for record in self.records() if word in record.content]
        return record

    def files(self, *folders):
        """The bytes and times of the store's files."""
        paths = (path for folder in folders or ("archive", "imports") for path in (self.home / folder).rglob("*"))
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in paths if path.is_file()}


@pytest.fixture
def new_machine(tmp_path_factory):
    machines = []

    def make(home=None):
        machines.append(Machine(home or tmp_path_factory.mktemp("store")))
        return machines[-1]

    yield make
    for machine in machines:
        machine.call.store.close()


@pytest.fixture
def machine(new_machine, home):
    return new_machine(home)


@pytest.fixture
def samples(tmp_path):
    """A copy of the Markdown samples, which a test may edit."""
    return shutil.copytree(SAMPLES / "markdown-memory", tmp_path / "markdown-memory")


@pytest.fixture
def dsh_store(tmp_path):
    return shutil.copytree(SAMPLES / "dsh-expmem-store", tmp_path / "dsh-expmem-store")


@pytest.fixture
def notes(scratch_homes):
    """Claude Code's memory folder for /work/app, in its usual place, with one note."""
    folder = scratch_homes / ".claude" / "projects" / "-work-app" / "memory"
    folder.mkdir(parents=True)
    (folder / "port.md").write_text("The server listens on port 8080.")
    return folder
