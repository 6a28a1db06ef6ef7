import json
import shutil
from pathlib import Path

import pytest
from promises.stores import REMOTE, contents, import_samples
from support import SAMPLES, git_repo

from expmem import Memory

RELEASED = sorted((Path(__file__).parent / "released").iterdir())


@pytest.fixture(params=RELEASED, ids=lambda folder: folder.name)
def released(request):
    return request.param


@pytest.fixture
def project(released, tmp_path):
    checkout = git_repo(tmp_path / "app", REMOTE)
    shutil.copytree(released / "project", checkout / ".expmem")
    return checkout


@pytest.fixture
def memory(released, project, home):
    shutil.copytree(released / "home", home)
    with Memory(home, project) as memory:
        memory.libraries.trust()
        yield memory


def assert_whole(memory, released):
    found = contents(memory)
    for name, fields in json.loads((released / "contents.json").read_bytes()).items():
        if fields.get("content") == "Use tabs":  # its dates are those of its file
            del fields["createdAt"], fields["updatedAt"]
        assert {field: found[name].get(field) for field in fields} == fields


@pytest.mark.parametrize("with_cache", [True, False])
def test_every_record_turn_and_run_is_there_and_can_be_found(memory, released, with_cache):
    if not with_cache:
        shutil.rmtree(memory.home / "cache")
    assert_whole(memory, released)
    hits = memory.search("staging port", tier="all")
    assert {"The staging port is 6544", "Which port does staging use?"} <= {hit.text for hit in hits}
    assert not [warning for warning in hits.warnings if ".json" in warning]


def test_what_was_imported_or_forgotten_does_not_come_again(memory, tmp_path):
    before = contents(memory)
    import_samples(memory, shutil.copytree(SAMPLES / "markdown-memory", tmp_path / "hosts"))
    assert memory.observe("regretted", "user", "Forget this conversation").skipped
    assert contents(memory).keys() == before.keys()


def test_heat_and_bindings_are_kept(memory):
    (pinned,) = (record for record in memory.list() if record.pinned)
    assert memory.upkeep.heat(pinned.id) > 0
    assert memory.scoped(session_id="at-work").add("The invoices are in euros").library == "work"


def test_the_backup_restores_whole(released, project, home):
    with Memory(home, project) as memory:
        memory.transfer.restore(released / "backup.zip")
        assert_whole(memory, released)
