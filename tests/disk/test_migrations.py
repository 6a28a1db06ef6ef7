"""The SQLite files that nothing could rebuild."""

import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from support import CHECKOUT

from expmem import StoreError
from expmem.archive import usage
from expmem.core import conversation_state
from expmem.disk.migrations import LastingDatabase
from expmem.recall import known_logs
from expmem.workspaces import bindings, checkouts

MIGRATIONS = {
    "bindings.sqlite": bindings.MIGRATIONS,
    "checkouts.sqlite": checkouts.MIGRATIONS,
    "sessions.sqlite": conversation_state.MIGRATIONS,
    "usage.sqlite": usage.MIGRATIONS,
    "recall.sqlite": known_logs.MIGRATIONS,
}
RELEASED = CHECKOUT / "tests" / "promises" / "released"
RELEASED_FILES = sorted(RELEASED.glob("*/home/local/**/*.sqlite"))


def contents(path):
    """Each table's rows, as dicts."""
    with closing(sqlite3.connect(path)) as connection:
        connection.row_factory = sqlite3.Row
        names = [name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        return {name: list(map(dict, connection.execute(f"SELECT * FROM {name}"))) for name in names}


def layout(database):
    return sorted(
        (name, [tuple(column)[1:] for column in database.query(f"PRAGMA table_info({name})")])
        for name in database.column("SELECT name FROM sqlite_master")
    )


def version(path, migrations):
    with closing(LastingDatabase(path, migrations)) as database:
        return database.value("PRAGMA user_version")


def create_notes(connection):
    connection.execute("CREATE TABLE IF NOT EXISTS notes (text)")
    connection.execute("INSERT INTO notes VALUES ('kept')")


def add_colour(connection):
    connection.execute("ALTER TABLE notes ADD COLUMN colour")


def test_the_released_stores_have_every_lasting_file():
    assert {path.name for path in RELEASED_FILES} == MIGRATIONS.keys()


@pytest.mark.parametrize("released", RELEASED_FILES, ids=lambda path: path.relative_to(RELEASED).as_posix())
def test_a_released_file_keeps_its_rows_and_gets_the_tables_of_a_new_one(released, tmp_path):
    migrations, path = MIGRATIONS[released.name], tmp_path / released.name
    shutil.copy(released, path)
    before = contents(path)
    with (
        closing(LastingDatabase(path, migrations)) as migrated,
        closing(LastingDatabase(tmp_path / "new.sqlite", migrations)) as new,
    ):
        assert migrated.value("PRAGMA user_version") == len(migrations)
        assert layout(migrated) == layout(new)
    after = contents(path)
    for table, rows in before.items():
        assert [{name: row[name] for name in old} for old, row in zip(rows, after[table], strict=True)] == rows


def test_each_migration_runs_once_though_many_open_the_file_and_the_first_release_resets_its_version(tmp_path):
    path = tmp_path / "notes.sqlite"
    assert version(path, [create_notes]) == 1
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: version(path, [create_notes, add_colour]), range(8))) == {2}
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 123456789")
    assert version(path, [create_notes, add_colour]) == 2
    assert contents(path)["notes"] == [{"text": "kept", "colour": None}]


def test_a_migration_that_fails_leaves_the_file_as_it_was(tmp_path):
    path = tmp_path / "notes.sqlite"
    version(path, [create_notes])
    before = contents(path)
    with pytest.raises(StoreError, match="duplicate column"):
        version(path, [create_notes, add_colour, add_colour])
    assert contents(path) == before


def test_a_newer_file_is_refused_and_kept(tmp_path):
    path = tmp_path / "notes.sqlite"
    version(path, [create_notes, add_colour])
    before = contents(path)
    with pytest.raises(StoreError, match="needs a newer expmem"):
        version(path, [create_notes])
    assert contents(path) == before
